"""From a sweep file to its cells, each an ordinary experiment with a model that it may share."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from nmexp.config import ConfigError, Mistake
from nmexp.config.grid import Grid, Read
from nmexp.config.values import parsed
from nmexp.errors import UserError, require
from nmexp.experiment.directory import EXPERIMENT, FORMAT, MARKER
from nmexp.experiment.experiment import Experiment
from nmexp.experiment.preparation import Preparation
from nmexp.experiment.scoring import muted
from nmexp.files import user_path, why_unwritable, write_lines
from nmexp.fingerprints import fingerprint, plain
from nmexp.jobs.cluster import Cluster
from nmexp.ranges import NonNegativeInt
from nmexp.records import FAILURE, RESULTS, SEED_AXIS, SWEEP, Cell, Sweep
from nmexp.sweep.identity import Identities, unfinished

Labels = dict[str, str]


@dataclass(kw_only=True, frozen=True)
class Options:
    """The section `[sweep]`."""

    output: str
    title: str | None = None
    seeds: Sequence[NonNegativeInt] = ()
    models: str | None = None
    trained: Sequence[str] = ()

    def __post_init__(self) -> None:
        require(
            ("output", self.output.strip(), "name a directory."),
            ("seeds", len(set(self.seeds)) == len(self.seeds), "a seed is listed twice."),
        )


@dataclass(frozen=True)
class PlannedCell:
    cell: Cell
    resolved: str = ""  # its INI file
    refusal: str = ""  # why it cannot run


class Plan:
    """Making one reads the sweep's files, and writes none of its own."""

    def __init__(self, grid: Grid) -> None:
        self._grid, self._identities = grid, Identities()
        options = grid.options(Options)
        self.path = user_path(options.output)
        self._models = user_path(options.models) if options.models else self.path / "models"
        is_run = (self.path / MARKER).exists() and f"{self.path} is a run. Choose another folder."
        if cause := is_run or why_unwritable(self.path / SWEEP):
            raise ConfigError([grid.mistake("output", cause)])
        if options.seeds:
            grid.add_axis(SEED_AXIS, "seeds", ("main", "random_seed"), options.seeds)
        self._trained = dict(map(self._finished_run, options.trained))
        if len(self._trained) < len(options.trained):
            raise ConfigError([grid.mistake("trained", "two runs were trained alike. Name one.")])

        # All its models must have the same defaults, whenever they are trained.
        formats = [Sweep.read(self.path).format] if (self.path / SWEEP).exists() else []
        self._format = min([FORMAT, *formats, *(each.format for each in self._trained.values())])

        cells = grid.cells()
        self._built: list[tuple[Labels, Experiment]] = []
        self._refused: list[Read] = []
        with muted():  # A section that only some cells use is no cause for a warning.
            self.cells = list(map(self._cell, cells, _folder_names(cells)))
        if not self._built:
            raise UserError("\n".join(self.refusals()))
        configs = [(labels, experiment.config) for labels, experiment in self._built]
        if mistakes := [*grid.never_used(configs, self._refused), *self._unused_runs()] or [
            *self._idle_axes()
        ]:
            raise ConfigError(mistakes)
        self.cluster = Cluster.of(configs[0][1])
        title = options.title or self.path.resolve().name
        self.sweep = Sweep(
            name=title,
            axes=grid.axes,
            cells=[each.cell for each in self.cells],
            format=self._format,
        )

    def to_do(self) -> dict[str, list[Cell]]:
        """The cells that can run and have not finished, by their model."""
        models: dict[str, list[Cell]] = {}
        for each in self.cells:
            if not each.refusal:
                models.setdefault(each.cell.model, []).append(each.cell)
        return {m: left for m, cells in models.items() if (left := unfinished(self.path, cells))}

    def refusals(self) -> list[str]:
        """Why some cells cannot run, each cause once."""
        lines = (line for each in self.cells for line in each.refusal.splitlines())
        return list(dict.fromkeys(lines))

    def write(self) -> None:
        for cell in chain.from_iterable(self.to_do().values()):
            (self.path / cell.folder / RESULTS).unlink(missing_ok=True)  # They are out of date.
        for each in self.cells:
            folder = self.path / each.cell.folder
            if each.refusal:
                write_lines(folder / FAILURE, [each.refusal])
            else:
                write_lines(folder / EXPERIMENT, [each.resolved.rstrip()])
                (folder / FAILURE).unlink(missing_ok=True)
        self.sweep.write(self.path)

    def _finished_run(self, name: str) -> tuple[str, Experiment]:
        experiment = Experiment.stored_in(user_path(name))
        if not experiment.directory.is_finished():
            cause = f"{name} has not finished its training. Resume it with nmexp-train first."
            raise ConfigError([self._grid.mistake("trained", cause)])
        # The fingerprint is of its files as they are now.
        if (found := Preparation(experiment)).resumed and (changes := found.changes()):
            cause = f"{name} no longer fits its own files. {' '.join(changes)} Train it again."
            raise ConfigError([self._grid.mistake("trained", cause)])
        return self._identities.of_model(experiment), experiment

    def _cell(self, labels: Labels, folder_name: str) -> PlannedCell:
        name = ", ".join(f"{axis}={label}" for axis, label in labels.items()) or folder_name
        cell = Cell(name=name, labels=labels, folder=f"cells/{folder_name}", model="", identity="")
        config = None
        try:
            # The model's folder and the files to redirect are known only once the cell is built.
            draft = Experiment.to_run(config := self._grid.config(labels, []), self._format)
            identity = self._identities.of_model(draft)
            trained = self._trained.get(identity)
            model = trained.directory.path if trained else self._models / identity
            settings = [("main", "output", str(model)), *_own_files(draft, self.path / cell.folder)]
            experiment = Experiment.to_train(self._grid.config(labels, settings), self._format)
        except UserError as error:
            self._refused += [(labels, config)] if config else []
            return PlannedCell(cell, refusal=str(error))
        self._built.append((labels, experiment))
        cell.model = os.path.relpath(model.resolve(), self.path.resolve())
        cell.identity = self._identities.of_cell(draft)
        return PlannedCell(cell, experiment.config.dump())

    def _idle_axes(self) -> Iterator[Mistake]:
        for axis, levels in self._grid.axes.items() if not self.refusals() else ():
            kinds = {
                (each.cell.identity, *(each.cell.labels | {axis: ""}).values())
                for each in self.cells
            }
            if len(levels) > 1 and len(kinds) * len(levels) == len(self.cells):
                yield self._grid.axis_mistake(axis, "no level of this axis changes any result.")

    def _unused_runs(self) -> Iterator[Mistake]:
        """Silently training again would cost what the user meant to save."""
        used = {experiment.directory.path for _, experiment in self._built}
        for run in (each for each in self._trained.values() if each.directory.path not in used):
            theirs, ours = (
                plain(self._identities.training_settings(each)) for each in (run, self._built[0][1])
            )
            keys = ", ".join(key for key in theirs | ours if theirs.get(key) != ours.get(key))
            cause = f"no cell trains as {run.directory.path} did. The first differs in {keys}."
            yield self._grid.mistake("trained", cause)


def _own_files(draft: Experiment, folder: Path) -> Iterator[tuple[str, str, object]]:
    """Left as they are, cells would write over each other's files and the base run's."""
    moved = {
        output[1]: str(folder / "outputs" / _file_name(dataset.name) / Path(output[1]).name)
        for dataset in draft.main.test_datasets
        for output in dataset.outputs or ()
    }

    def redirected(value: object) -> object:
        if isinstance(value := parsed(value), list | tuple):
            return type(value)(map(redirected, value))
        return moved.get(value, value) if isinstance(value, str) else value

    for name, value in draft.config.settings().items():
        section, _, key = name.rpartition(".")
        if key == "save_checkpoint":
            yield section, key, None
        elif key == "outputs" or key.endswith("_out"):
            yield section, key, redirected(value)


def _folder_names(cells: Sequence[Labels]) -> list[str]:
    """Distinct even where a file system ignores case."""
    names = [_file_name(",".join(map("=".join, each.items())) or "only") for each in cells]
    counts = Counter(map(str.casefold, names))
    return [
        name if counts[name.casefold()] == 1 else f"{name}-{fingerprint(labels)[:8]}"
        for name, labels in zip(names, cells, strict=True)
    ]


def _file_name(text: str) -> str:
    return re.sub(r"^\.|[^\w.,=+-]+", "_", text, flags=re.ASCII)[:150]
