"""Fingerprints that tell which cells share a model, and which are finished.

Files count by their content, so data may move, and an edited file is never taken for the old one.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from nmexp.config.values import Loose, render
from nmexp.experiment.directory import RunDirectory
from nmexp.experiment.experiment import Experiment
from nmexp.experiment.file_checks import input_texts
from nmexp.files import user_path
from nmexp.fingerprints import file_digest, fingerprint
from nmexp.keys import Effect
from nmexp.metrics.evaluators import BLEUEvaluator
from nmexp.network.checkpoint import Checkpoint
from nmexp.parts.part import in_running_order
from nmexp.records import Cell
from nmexp.training.best import named_checkpoint

STARTS = (".load_checkpoint", ".initial_variables")

Digests = dict[str, list[str]]
"""By the names that the INI file has for its files."""


class Identities:
    def __init__(self) -> None:
        self._digest = cache(file_digest)

    def of_model(self, experiment: Experiment) -> str:
        return fingerprint(self.training_settings(experiment))[:12]

    def of_cell(self, experiment: Experiment) -> str:
        modules = experiment.config.own_modules
        code = [self._digest(Path(file)) for each in modules if (file := each.__file__)]
        return fingerprint([self._settings(experiment, Effect.OUTPUT), code])

    def training_settings(self, experiment: Experiment) -> dict[str, object]:
        settings = self._settings(experiment, Effect.TRAINING)
        return settings | {"main.evaluation": _selecting_checkpoints(experiment)}

    def _settings(self, experiment: Experiment, least: Effect) -> dict[str, object]:
        config = experiment.config

        def matters(setting: str) -> bool:
            effect = config.effect_of(setting)
            if experiment.format == 1:  # Its fingerprints had more keys, and must stay the same.
                is_of_cell = least is Effect.OUTPUT and not setting.startswith("main.")
                return effect >= least or effect is Effect.NONE or is_of_cell
            return effect >= least

        texts, starts = self._texts(experiment), self._starting_weights(experiment)

        def spelt(value: object, digests: Digests) -> object:
            if isinstance(value, Loose):
                value = value.parsed if "parsed" in value.readings else value.text
            if isinstance(value, list | tuple):
                return [spelt(item, digests) for item in value]
            return digests[value] if isinstance(value, str) and value in digests else render(value)

        # A run stands for its weights as a start, and for its settings too as a teacher.
        settings = {
            key: spelt(value, starts if key.endswith(STARTS) else texts)
            for key, value in config.settings(lambda key: matters(f"main.{key}")).items()
            if matters(key)
        }
        # The format decides the defaults, which the settings do not show.
        return settings if experiment.format == 1 else settings | {"format": experiment.format}

    def _texts(self, experiment: Experiment) -> Digests:
        texts = (text for *_, text in input_texts(experiment.config))
        named = (
            (n, replace(text, patterns=(n,)).existing()) for text in texts for n in text.patterns
        )
        return {name: list(map(self._digest, paths)) for name, paths in named if paths}

    def _starting_weights(self, experiment: Experiment) -> Digests:
        main = experiment.main
        starts = [part.load_checkpoint for part in in_running_order(main.decoders)]
        names = map(str, filter(None, [main.initial_variables, *starts]))
        return {name: [self._digest(named_checkpoint(user_path(name)))] for name in names}


def weights_digest(run: Path) -> str | None:
    return Checkpoint(named_checkpoint(run)).digest if RunDirectory(run).is_finished() else None


def unfinished(sweep: Path, cells: Sequence[Cell]) -> list[Cell]:
    """Of one model's cells. Results from an earlier training must not stand beside new ones."""
    digest = weights_digest((sweep / cells[0].model).resolve())
    results = [cell.results(sweep) for cell in cells]
    if digest is None:
        return [] if all(results) else list(cells)
    return [c for c, r in zip(cells, results, strict=True) if not r or r.checkpoint != digest]


def _selecting_checkpoints(experiment: Experiment) -> object:
    """Validation decodes greedily, so of a runner only these few keys matter."""
    main = experiment.main
    if not main.validation_sets:
        return None
    output, reference, evaluator = main.evaluations[-1]
    if experiment.format == 1 and isinstance(evaluator, BLEUEvaluator):
        evaluator = replace(evaluator, tokenize=evaluator.tokenize or "13a")
    measure = reference, evaluator
    for runner in main.translating_runners:
        if output in runner.lines_written:
            return [*measure, runner.decoder.name, runner.max_input_tokens, runner.postprocess]
    return [*measure, output]
