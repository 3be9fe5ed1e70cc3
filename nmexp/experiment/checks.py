"""Mistakes that no single section can see: sections that disagree."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from pathlib import Path

from nmexp.config import Config, Mistake
from nmexp.data.dataset import Dataset
from nmexp.errors import suggest
from nmexp.experiment import file_checks
from nmexp.experiment.directory import RunDirectory
from nmexp.experiment.main import Main
from nmexp.files import is_device
from nmexp.parts.ctc_decoder import CTCDecoder
from nmexp.parts.embedded_sequence import embedded_inputs
from nmexp.parts.part import Part, in_running_order, lasting_settings
from nmexp.parts.spelling import SpellingDecoder, TokenIds
from nmexp.runners.ctc_beam_runner import CTCBeamSearchRunner
from nmexp.search.features import LengthError
from nmexp.training.encoding import fed_parts
from nmexp.training.starting_weights import initializers_of, why_it_does_not_fit

log = logging.getLogger("nmexp")


def in_experiment(config: Config, main: Main) -> Iterator[Mistake]:
    outputs = main.lines_written
    for name in dict.fromkeys(evaluation.output for evaluation in main.evaluations):
        if name not in outputs:
            cause = f"no runner writes the series {name}.{suggest(name, outputs)}"
            mistake = config.mistake(main, "evaluation", cause)
            # Neural Monkey's files have such entries. Only the last one decides anything.
            if name == main.evaluations[-1].output:
                yield mistake
            else:
                log.warning("%s", mistake)
    labels = [(evaluation.output, evaluation.evaluator.name) for evaluation in main.evaluations]
    for output, name in {label for label in labels if labels.count(label) > 1}:
        cause = f"{output}/{name} is listed twice. Give each evaluator its own name."
        yield config.mistake(main, "evaluation", cause)
    parts = in_running_order([*main.decoders, *(p for r in main.runners for p in r.parts)])
    for index, part in enumerate(parts):
        if part.name in (earlier.name for earlier in parts[:index]):
            yield config.mistake(part, "name", f"another part is also named {part.name}.")
        if part.lender and (key := _first_difference(part, part.lender)):
            cause = f"a part can reuse only one just like it, but [{part.lender.name}] has another"
            yield config.mistake(part, "reuse", f"{cause} {key}.")
    for each in main.translating_runners:
        if not each.series_read:
            cause = f"[{each.decoder.name}] reads no source. Use runners.XentRunner."
            yield config.mistake(each, "decoder", cause)
        elif isinstance(each.decoder, SpellingDecoder):
            cause = "it spells single words. Make it the speller of a runners.UnknownWordRunner."
            yield config.mistake(each, "decoder", cause)
    for runner in main.runners:
        if runner.needs_tuning and not main.validation_sets:
            cause = "tuning needs [main] val_dataset. Set that, or give weights."
            yield config.mistake(runner, "weights", cause)
        for feature in runner.active_features if isinstance(runner, CTCBeamSearchRunner) else ():
            if isinstance(feature, LengthError) and not (feature.ratio or main.validation_sets):
                cause = "LengthError needs a ratio, or [main] val_dataset to measure it on."
                yield config.mistake(runner, "features", cause)
    glancing = [d for d in main.decoders if isinstance(d, CTCDecoder) and d.glanced_at]
    for first, second in combinations(glancing, 2):
        if first.glanced_at is second.glanced_at:
            cause = f"[{first.name}] reveals these frames already. Set glancing=0 in one of them."
            yield config.mistake(second, "glancing", cause)


def _first_difference(part: Part, other: Part) -> str | None:
    def outline(value: object) -> object:
        if isinstance(value, list | tuple):
            return list(map(outline, value))
        return getattr(value, "width", None) if isinstance(value, Part) else value

    if type(part) is not type(other):
        return "class"
    own, others = lasting_settings(part), lasting_settings(other)
    keys = (key for key in own if key not in ("name", "reuse"))
    return next((key for key in keys if outline(own[key]) != outline(others[key])), None)


def in_training(config: Config, main: Main, directory: RunDirectory) -> Iterator[Mistake]:
    for key in ("train_dataset", "trainer"):
        if not getattr(main, key):
            yield config.mistake(main, key, "training needs this key.")
    if main.epochs is main.max_steps is main.max_minutes is None:
        yield config.mistake(main, "epochs", "set epochs, max_steps or max_minutes.")
    if main.validation_sets and not main.evaluations:
        cause = 'validation needs a metric, such as [("target", evaluators.BLEU)].'
        yield config.mistake(main, "evaluation", cause)
    if main.patience and not main.validation_sets:
        yield config.mistake(main, "patience", "early stopping needs val_dataset.")
    if main.trainer and main.train_dataset:
        for dataset in main.training_sets:
            read = [part.data_id for part in fed_parts(main.decoders_of(dataset))]
            yield from _lacking(config, dataset, read)
        yield from _in_trained_parts(config, main)
    references = [evaluation.reference for evaluation in main.evaluations]
    references += [r.decoder.data_id for r in main.translating_runners if r.needs_tuning]
    for dataset in main.validation_sets:
        yield from _lacking(config, dataset, [*_sources(main), *references])
    yield from in_test_sets(config, main.test_datasets, main, directory, [config])
    yield from file_checks.in_directory(config, main, directory)


def _in_trained_parts(config: Config, main: Main) -> Iterator[Mistake]:
    trained = in_running_order(main.decoders)
    for runner in main.runners:
        for part in set(runner.parts) - set(trained):
            yield config.mistake(runner, "decoder", f"the trainer does not train [{part.name}].")
    if main.xla and any(isinstance(part, TokenIds) for part in trained):
        yield config.mistake(main, "xla", "XLA cannot compile the parts that spell. Set False.")
    owners = {inner: part for part in trained for inner in part.with_inner_parts()}
    for part in trained:
        for owner, name, initializer in initializers_of(part):
            if cause := why_it_does_not_fit(owner, name, initializer):
                key = "initializers" if part.initializers else "embedding_initializer"
                yield config.mistake(owners[part], key, cause)


def in_test_sets(
    config: Config,
    datasets: Sequence[Dataset],
    main: Main,
    directory: RunDirectory,
    files: Sequence[Config],
) -> Iterator[Mistake]:
    known, sources = main.output_sources, _sources(main)
    writers: dict[Path, tuple[str, Dataset]] = {}

    def content(series: str, dataset: Dataset) -> object:
        texts = [
            text for name, text in dataset.texts.items() if name in dataset.sources_of(sources)
        ]
        return series, [text.problems() or list(text.lines()) for text in texts]

    for dataset in datasets:
        yield from _lacking(config, dataset, sources)
        for series, path in dataset.output_paths:
            causes = [file_checks.why_not_to_write(path, directory, files)]
            if series not in known:
                causes.append(f"no runner writes the series {series}.{suggest(series, known)}")
            first = writers.setdefault(path.resolve(), (series, dataset))
            is_shared = first != (series, dataset) and not is_device(path)
            if is_shared and content(*first) != content(series, dataset):
                causes.append(f"[{first[1].name}] already writes other lines to {path}.")
            yield from (config.mistake(dataset, "outputs", cause) for cause in causes if cause)


def _sources(main: Main) -> list[str]:
    """A runner that reads the references too is skipped where there are none."""
    return [
        part.data_id
        for runner in main.runners
        for part in embedded_inputs(runner.parts)
        if part.data_id in runner.series_read
    ]


def _lacking(config: Config, dataset: Dataset, needed: Iterable[str]) -> Iterator[Mistake]:
    for name in dict.fromkeys(needed):
        if name not in dataset.series:
            cause = f"the experiment reads a series {name}, but this dataset has only "
            yield config.mistake(dataset, "series", f"{cause}{', '.join(dataset.series)}.")
