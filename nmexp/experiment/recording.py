"""Keeping the results on the test sets for `nmexp report`."""

from collections.abc import Sequence
from pathlib import Path
from timeit import timeit
from urllib.parse import quote

from nmexp.config.values import render
from nmexp.experiment.directory import TRANSLATIONS
from nmexp.experiment.experiment import Experiment
from nmexp.experiment.main import Main
from nmexp.experiment.scoring import Result, muted
from nmexp.files import write_lines
from nmexp.keys import Effect
from nmexp.records import Inspected, Output, Results
from nmexp.runners.models import Model
from nmexp.runners.runner import rows_of
from nmexp.runtime.ctc import CTCEngine
from nmexp.runtime.translator import Series, Translator


def record(
    experiment: Experiment,
    model: Model,
    results: Sequence[Result],
    folder: Path,
    identity: str | None = None,
    checkpoint: str | None = None,
) -> None:
    main, settings = experiment.main, experiment.config.settings()
    Results(
        name=main.name,
        settings={key: render(value, settled=True) for key, value in settings.items()},
        outputs=[
            _output(main, model, result, series, folder)
            for result in results
            for series in result.outputs
        ],
        incidental=[k for k in settings if experiment.config.effect_of(k) <= Effect.INCIDENTAL],
        identity=identity,
        checkpoint=checkpoint,
    ).write(folder)


def _output(main: Main, model: Model, result: Result, series: str, folder: Path) -> Output:
    dataset = result.dataset

    def keep(subfolder: str, texts: Series, name: str) -> str:
        path = Path(TRANSLATIONS, subfolder, quote(f"{dataset.name}.{name}.txt", safe=" "))
        write_lines(folder / path, texts[name])
        return path.as_posix()

    evaluations = [each for each in main.evaluations if each.output == series]
    references = [each.reference for each in evaluations if each.reference in result.inputs]
    read = (name for runner in main.runners for name in runner.series_read)
    sources = dataset.sources_of(name for name in read if name in result.inputs)
    output = Output(
        dataset=dataset.name,
        series=series,
        translations=keep("", result.outputs, series),
        source=keep("given", result.inputs, sources[0]) if sources else None,
        reference=keep("given", result.inputs, references[-1]) if references else None,
        scores={metric: score.value for metric, score in result.scores[series].items()},
        lower_is_better=[e.evaluator.name for e in evaluations if e.evaluator.lower_is_better],
        batched_milliseconds=result.milliseconds.get(series),
        weights={},
        inspected=[],
        overlap=result.overlaps.get(series),
    )
    for runner in main.translating_runners:
        if runner.ranks.get(series) == 1:
            translator = runner.translator(model)
            with muted():  # Whatever is wrong with these sentences has been said.
                output.inspected = _inspected(translator, result.inputs, main.inspected_sentences)
            output.weights = getattr(translator.engine, "feature_weights", {})
    return output


def _inspected(translator: Translator, inputs: Series, count: int) -> list[Inspected]:
    """Up to `count` sentences, spread evenly over the set."""
    engine, rows = translator.engine, rows_of(inputs, translator.series)
    count = min(count, len(rows))
    lines = [at * len(rows) // count for at in range(count)]
    encoded = zip(lines, translator.encode([rows[at] for at in lines]), strict=True)
    chosen = {at: ids for at, ids in encoded if translator.takes_whole(ids)}
    sources = list(chosen.values())
    if not sources:
        return []

    def milliseconds(at: int) -> float:
        # It suspends the collector, one pause of which outlasts a hundred sentences.
        return timeit(lambda: translator.translate([rows[at]]), number=1) * 1000

    milliseconds(min(chosen))  # Loading is not charged to the first.
    times = list(map(milliseconds, chosen))
    found = engine.best(sources, 1, True)
    frames = engine.alignments(sources) if isinstance(engine, CTCEngine) else [None] * len(found)
    return [
        Inspected(
            line=at + 1,
            milliseconds=spent,
            source_tokens=[engine.fields[0].vocabulary.tokens[index] for index in chosen[at][0]],
            features=dict(zip(engine.feature_names, map(float, best.features), strict=True)),
            frames=spelt,
            score=float(best.score),
        )
        for at, spent, (best,), spelt in zip(chosen, times, found, frames, strict=True)
    ]
