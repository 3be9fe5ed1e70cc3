"""Translating a dataset with each runner, and scoring the result."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from nmexp.data.dataset import Dataset
from nmexp.experiment.main import Evaluation, Main
from nmexp.files import write_lines
from nmexp.metrics.evaluators import Score
from nmexp.runners.runner import Runner
from nmexp.runners.trained_model import TrainedModel
from nmexp.runtime.translator import Translator, n_best_line

Series = dict[str, list[str]]


def sources(translator: Translator, inputs: Series) -> list[tuple[str, ...]]:
    return list(zip(*(inputs[name] for name in translator.series), strict=True))


def score(
    evaluation: Evaluation, translator: Translator, lines: list[str], inputs: Series
) -> Score:
    """The references come from their file, and never pass through a vocabulary."""
    joined = translator.reader.target.for_scoring
    references = inputs[evaluation.reference]
    return evaluation.evaluator.score(list(map(joined, lines)), list(map(joined, references)))


@dataclass
class Result:
    dataset: Dataset
    inputs: Series
    outputs: Series = field(default_factory=dict)
    scores: dict[str, dict[str, Score]] = field(default_factory=dict)  # by series, then metric
    milliseconds: dict[str, float] = field(default_factory=dict)  # per sentence, by series

    def metrics(self) -> dict[str, float]:
        return {
            f"{series}/{metric}": score.value
            for series, scores in self.scores.items()
            for metric, score in scores.items()
        }


def run_datasets(main: Main, model: TrainedModel, datasets: Sequence[Dataset]) -> list[Result]:
    """Write each dataset's outputs, and score those that have references."""
    results = [Result(dataset, dataset.read()) for dataset in datasets]
    translators = {runner: runner.open(model) for runner in main.runners}
    for result in results:
        _run(main, translators, result)
    return results


def _run(main: Main, translators: Mapping[Runner, Translator], result: Result) -> None:
    for runner, translator in translators.items():
        series, sentences = runner.output_series, sources(translator, result.inputs)
        translator.translate(sentences[:1])  # Loading is not charged to the sentences.
        started = time.perf_counter()
        result.outputs[series] = lines = translator.translate(sentences)
        result.milliseconds[series] = (time.perf_counter() - started) * 1000 / max(len(lines), 1)
        for name, path in result.dataset.output_paths:
            if name == series:
                write_lines(path, lines)
            elif name == runner.n_best_series:
                ranked = translator.n_best(sentences, runner.n_best)
                write_lines(path, map(n_best_line, ranked))
        result.scores[series] = {
            evaluation.evaluator.name: score(evaluation, translator, lines, result.inputs)
            for evaluation in main.evaluations
            if evaluation.output == series and evaluation.reference in result.inputs
        }
