"""Running a dataset through each runner, and scoring the result."""

import logging
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from nmexp.data.dataset import Dataset
from nmexp.data.vocabulary import split_words
from nmexp.data.workspace import Workspace
from nmexp.errors import UserError
from nmexp.experiment.main import Evaluation, Main
from nmexp.experiment.overlap import count_overlap
from nmexp.files import written_aside
from nmexp.metrics.evaluators import Score
from nmexp.records import Overlap
from nmexp.runners.models import Model
from nmexp.runners.runner import Producer, Runner
from nmexp.runtime.translator import Series, as_line


def postprocessed(main: Main, inputs: Series, outputs: Series) -> Series:
    """The series of `[main] postprocess`, whose functions see sentences as lists of tokens."""

    def tokens(series: Series) -> dict[str, list[list[str]]]:
        return {name: list(map(split_words, lines)) for name, lines in series.items()}

    made: Series = {}
    for name, function in main.postprocess or ():
        made[name] = list(map(as_line, function(tokens(inputs), tokens(outputs | made))))
        if len(made[name]) != len(next(iter(inputs.values()))):
            raise UserError(f"[main] postprocess: {name} must have one sentence for each line.")
    return made


def score(
    evaluation: Evaluation, main: Main, workspace: Workspace, inputs: Series, outputs: Series
) -> Score:
    """The references come from their file, and never pass through a vocabulary."""
    sides = [outputs[evaluation.output], inputs[evaluation.reference]]
    for runner in main.translating_runners:
        if evaluation.output in runner.lines_written:
            joined = workspace.vocabulary(runner.decoder.vocabulary).for_scoring
            sides = [list(map(joined, lines)) for lines in sides]
    return evaluation.evaluator.score(*sides)


@dataclass
class Result:
    dataset: Dataset
    inputs: Series
    outputs: Series = field(default_factory=dict)  # those that are text
    scores: dict[str, dict[str, Score]] = field(default_factory=dict)  # by series, then metric
    milliseconds: dict[str, float] = field(default_factory=dict)  # per sentence, by series
    overlaps: dict[str, Overlap] = field(default_factory=dict)  # of each series that is scored

    def metrics(self) -> dict[str, float]:
        return {
            f"{series}/{metric}": score.value
            for series, scores in self.scores.items()
            for metric, score in scores.items()
        }


def run_datasets(main: Main, model: Model, datasets: Sequence[Dataset]) -> list[Result]:
    """Write each dataset's outputs, and score those that have references."""
    workspace = model.resources.workspace
    results = [Result(dataset, dataset.read(workspace.derived)) for dataset in datasets]
    producers = {runner: runner.open(model) for runner in main.runners}
    for result in results:
        _produce(main, producers, result)
        result.scores = {series: {} for series in result.outputs}
        for each in main.evaluations:
            if each.output in result.outputs and each.reference in result.inputs:
                found = score(each, main, workspace, result.inputs, result.outputs)
                result.scores[each.output][each.evaluator.name] = found
        for series in filter(result.scores.get, result.scores):
            given = [result.inputs[name] for name in result.dataset.texts]
            result.overlaps[series] = count_overlap(main, series, given, workspace)
    workspace.derived.settle()
    return results


def _produce(main: Main, producers: Mapping[Runner, Producer], result: Result) -> None:
    dataset, inputs = result.dataset, result.inputs
    files = [(main.output_sources[name], name, path) for name, path in dataset.output_paths]
    wanted, sentences = [series for series, *_ in files], len(next(iter(inputs.values())))

    def keep(made: Mapping[str, list[Any]]) -> None:
        result.outputs |= {name: made[name] for name in main.lines_written if name in made}
        for series, name, path in files:
            if series in made and made[series] and isinstance(made[series][0], dict):
                _write_arrays(path, made[series])
            elif series in made:
                dataset.write(name, path, made[series])

    for runner, produce in producers.items():
        if lacking := set(runner.series_read) - inputs.keys():
            if set(runner.series_written) & set(wanted):
                raise UserError(
                    f"[{dataset.name}] lacks the series {min(lacking)}, which "
                    f"[{runner.name}] reads."
                )
            continue
        # Loading is not charged to the sentences.
        with muted():
            produce({name: lines[:1] for name, lines in inputs.items()}, ())
        started = time.perf_counter()
        made = produce(inputs, wanted)
        spent = (time.perf_counter() - started) * 1000 / max(sentences, 1)
        result.milliseconds |= dict.fromkeys(runner.lines_written, spent)
        keep(made)
    keep(postprocessed(main, inputs, result.outputs))


def _write_arrays(path: Path, sentences: Iterable[Mapping[str, np.ndarray]]) -> None:
    arrays: dict[str, Any] = {
        f"{line}{suffix}": array
        for line, tensors in enumerate(sentences, 1)
        for suffix, array in tensors.items()
    }
    with written_aside(path) as aside, aside.open("wb") as stream:
        np.savez(stream, **arrays)


@contextmanager
def muted() -> Iterator[None]:
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)
