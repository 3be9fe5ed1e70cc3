"""What runs and sweeps leave for reports: plain data, read without their INI files or code."""

import json
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from nmexp.errors import UserError
from nmexp.files import read_lines, read_versioned, write_versioned
from nmexp.first_results import migrate_results

FORMAT = 2
RESULTS, CURVES, SWEEP, FAILURE = "results.json", "curves.jsonl", "sweep.json", "error.txt"
SEED_AXIS = "seed"


@dataclass(kw_only=True)
class Inspected:
    """A test sentence that was translated on its own."""

    line: int  # from 1
    milliseconds: float
    source_tokens: list[str]
    features: dict[str, float]  # unweighted
    frames: list[str] | None  # CTC only: each frame's token, or "" for the blank
    score: float | None = None  # the one that the search ranked it by


@dataclass
class Overlap:
    """How many sentences of a test set were seen before. A count is None if it is not known."""

    sentences: int
    training: int | None
    language_model: int | None

    def __str__(self) -> str:
        places = {"the training text": self.training, "the language model's": self.language_model}
        counts = [f"{count:,} in {name}" for name, count in places.items() if count is not None]
        return f"of {self.sentences:,} sentences, {' and '.join(counts)}" if counts else ""


@dataclass(kw_only=True)
class Output:
    """One runner's translations of one test set. Files are relative to the record's folder."""

    dataset: str
    series: str
    translations: str
    source: str | None
    reference: str | None
    scores: dict[str, float]  # by metric
    lower_is_better: list[str]  # those of the metrics
    batched_milliseconds: float | None  # per sentence; None if cells shared the network's pass
    weights: dict[str, float]  # of the features
    inspected: list[Inspected]
    overlap: Overlap | None = None


@dataclass(kw_only=True)
class Results:
    """Those of a run, or of a cell of a sweep."""

    name: str
    settings: dict[str, str]  # "section.key", with its value as an INI file spells it
    outputs: list[Output]
    incidental: list[str] = field(default_factory=list)  # the settings that change no result
    identity: str | None = None  # of a cell
    checkpoint: str | None = None  # the digest of the weights that a cell decoded with

    def write(self, folder: Path) -> None:
        write_versioned(folder / RESULTS, FORMAT, asdict(self))

    @classmethod
    def read(cls, folder: Path) -> Self:
        stored = read_versioned(folder / RESULTS, FORMAT)
        try:
            if stored["format"] == 1:
                migrate_results(stored)
            for each in stored["outputs"]:
                each["inspected"] = [Inspected(**one) for one in each["inspected"]]
                each["overlap"] = each.get("overlap") and Overlap(**each["overlap"])
            outputs = [Output(**each) for each in stored["outputs"]]
            keys = {key: stored[key] for key in ("name", "settings", "incidental", "identity")}
        except (KeyError, TypeError, AttributeError, ValueError):
            raise _damaged(folder / RESULTS) from None
        return cls(outputs=outputs, checkpoint=stored.get("checkpoint"), **keys)


@dataclass(kw_only=True)
class Cell:
    """Its folders are relative to the sweep's."""

    name: str
    labels: dict[str, str]  # by axis
    folder: str
    model: str  # a run directory, which other cells may share
    identity: str  # changes with the cell's settings and with the content of its files

    def results(self, sweep: Path) -> Results | None:
        """None until the cell has finished with today's settings."""
        if not (sweep / self.folder / RESULTS).exists():
            return None
        results = Results.read(sweep / self.folder)
        return results if results.identity == self.identity else None

    def failure(self, sweep: Path) -> str | None:
        path = sweep / self.folder / FAILURE
        return "\n".join(read_lines(path)) if path.exists() else None


@dataclass(kw_only=True)
class Sweep:
    name: str
    axes: dict[str, list[str]]  # each one's labels; seeds come last, as SEED_AXIS
    cells: list[Cell]
    format: int = FORMAT  # decides the defaults of its models, as a run's does

    def write(self, folder: Path) -> None:
        write_versioned(folder / SWEEP, self.format, asdict(self))

    @classmethod
    def read(cls, folder: Path) -> Self:
        stored = read_versioned(folder / SWEEP, FORMAT)
        try:
            cells = [Cell(**each) for each in stored["cells"]]
            return cls(
                name=stored["name"], axes=stored["axes"], cells=cells, format=stored["format"]
            )
        except (KeyError, TypeError):
            raise _damaged(folder / SWEEP) from None


def add_to_curves(run: Path, step: int, values: Mapping[str, float]) -> None:
    with (run / CURVES).open("a", encoding="utf-8") as curves:
        print(json.dumps({"step": step, **values}), file=curves)


def read_curves(run: Path) -> dict[str, dict[int, float]]:
    """Values by name, then by step. Steps that a resumed run did again count once."""
    curves: dict[str, dict[int, float]] = defaultdict(dict)
    for line in read_lines(run / CURVES) if (run / CURVES).exists() else ():
        with suppress(ValueError):  # A killed run may leave half a line.
            values = json.loads(line)
            step = values.pop("step")
            for name, value in values.items():
                curves[name][step] = value
    return {name: dict(sorted(points.items())) for name, points in curves.items()}


def _damaged(path: Path) -> UserError:
    return UserError(f"{path}: the file is damaged. Delete it, and run the command again.")
