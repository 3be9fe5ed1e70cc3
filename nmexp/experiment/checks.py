"""Mistakes that no single section can see: missing files, and sections that disagree."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from nmexp.config import Config, Mistake
from nmexp.data.dataset import Dataset
from nmexp.data.text import Text
from nmexp.errors import suggest
from nmexp.experiment.directory import MARKER, RunDirectory
from nmexp.experiment.main import Main
from nmexp.files import is_device, why_unwritable
from nmexp.parts.embedded_sequence import embedded_inputs
from nmexp.parts.part import in_running_order
from nmexp.runners.runner import Runner
from nmexp.training.corpus import fed_parts


def _input_texts(config: Config) -> Iterator[tuple[object, str, Text]]:
    for section in list(config.objects.values()):
        for key, text in getattr(section, "input_texts", tuple)():
            yield section, key, text


def missing_files(config: Config) -> Iterator[Mistake]:
    for section, key, text in _input_texts(config):
        yield from (config.mistake(section, key, problem) for problem in text.problems())


def in_experiment(config: Config, main: Main) -> Iterator[Mistake]:
    outputs = [runner.output_series for runner in main.runners]
    for name in dict.fromkeys(evaluation.output for evaluation in main.evaluations):
        if name not in outputs:
            yield config.mistake(
                main, "evaluation", f"no runner writes the series {name}.{suggest(name, outputs)}"
            )
    labels = [(evaluation.output, evaluation.evaluator.name) for evaluation in main.evaluations]
    for output, name in {label for label in labels if labels.count(label) > 1}:
        cause = f"{output}/{name} is listed twice. Give each evaluator its own name."
        yield config.mistake(main, "evaluation", cause)
    parts = in_running_order(main.decoders)
    for index, part in enumerate(parts):
        if part.name in (earlier.name for earlier in parts[:index]):
            yield config.mistake(part, "name", f"another part is also named {part.name}.")
    for runner in main.runners:
        if runner.needs_tuning and not main.validation_sets:
            cause = "tuning needs [main] val_dataset. Set that, or give weights."
            yield config.mistake(runner, "weights", cause)


def in_training(config: Config, main: Main, directory: RunDirectory) -> Iterator[Mistake]:
    for key in ("train_dataset", "trainer"):
        if getattr(main, key) is None:
            yield config.mistake(main, key, "training needs this key.")
    if main.epochs is main.max_steps is main.max_minutes is None:
        yield config.mistake(main, "epochs", "set epochs, max_steps or max_minutes.")
    if main.validation_sets and not main.evaluation:
        cause = 'validation needs a metric, such as [("target", evaluators.BLEU)].'
        yield config.mistake(main, "evaluation", cause)
    if main.patience and not main.validation_sets:
        yield config.mistake(main, "patience", "early stopping needs val_dataset.")
    if main.trainer and main.train_dataset:
        trained = list(main.trainer.loss_weights)
        read = [part.data_id for part in fed_parts(trained)]
        yield from _lacking(config, main.train_dataset, read)
        for runner in main.runners:
            if runner.decoder not in trained:
                cause = f"the trainer does not train [{runner.decoder.name}]."
                yield config.mistake(runner, "decoder", cause)
    references = [evaluation.reference for evaluation in main.evaluations]
    references += [runner.decoder.data_id for runner in main.runners if runner.needs_tuning]
    for dataset in main.validation_sets:
        yield from _lacking(config, dataset, [*_sources(main.runners), *references])
    yield from in_test_sets(config, main.test_datasets, main.runners, directory, [config])
    yield from _in_directory(config, main, directory)


def _in_directory(config: Config, main: Main, directory: RunDirectory) -> Iterator[Mistake]:
    if cause := why_unwritable(directory.path / MARKER):
        yield config.mistake(main, "output", cause)
    for section, key, text in _input_texts(config):
        for path in filter(directory.owns, text.existing()):
            cause = f"{path} belongs to the run that would be moved aside. Copy it elsewhere."
            yield config.mistake(section, key, cause)
    for dataset in main.test_datasets:
        for _, path in dataset.output_paths:
            run = next((each for each in path.resolve().parents if (each / MARKER).exists()), None)
            if run is not None and not directory.path.resolve().is_relative_to(run):
                cause = f"{path} lies in another experiment's run, and could replace its results."
                yield config.mistake(dataset, "outputs", cause)


def why_not_to_write(path: Path, directory: RunDirectory, files: Iterable[Config]) -> str | None:
    """`files` are all the INI files in use, whose inputs no output may replace."""
    if is_device(path):
        return None
    inputs = [each.path for each in files]
    inputs += [p for each in files for *_, text in _input_texts(each) for p in text.existing()]
    if path.resolve() in map(Path.resolve, inputs):
        return f"{path} is an input, and would be overwritten. Choose another name."
    if directory.owns(path):
        return f"{path} is one of the run's own files. Choose another name."
    return f"{path} is a folder; name a file." if path.is_dir() else why_unwritable(path)


def in_test_sets(
    config: Config,
    datasets: Sequence[Dataset],
    runners: Sequence[Runner],
    directory: RunDirectory,
    files: Sequence[Config],
) -> Iterator[Mistake]:
    known = [name for runner in runners for name in (runner.output_series, runner.n_best_series)]
    sources = _sources(runners)
    writers: dict[Path, tuple[str, Dataset]] = {}

    def content(series: str, dataset: Dataset) -> object:
        texts = [text for name, text in dataset.texts.items() if name in sources]
        return series, [text.problems() or list(text.lines()) for text in texts]

    for dataset in datasets:
        yield from _lacking(config, dataset, sources)
        for series, path in dataset.output_paths:
            causes = [why_not_to_write(path, directory, files)]
            if series not in known:
                causes.append(f"no runner writes the series {series}.{suggest(series, known)}")
            first = writers.setdefault(path.resolve(), (series, dataset))
            is_shared = first != (series, dataset) and not is_device(path)
            if is_shared and content(*first) != content(series, dataset):
                causes.append(f"[{first[1].name}] already writes other lines to {path}.")
            yield from (config.mistake(dataset, "outputs", cause) for cause in causes if cause)


def _sources(runners: Sequence[Runner]) -> list[str]:
    return [part.data_id for part in embedded_inputs(runner.decoder for runner in runners)]


def _lacking(config: Config, dataset: Dataset, needed: Iterable[str]) -> Iterator[Mistake]:
    for name in dict.fromkeys(needed):
        if name not in dataset.series:
            cause = f"the experiment reads a series {name}, but this dataset has only "
            yield config.mistake(dataset, "series", f"{cause}{', '.join(dataset.series)}.")
