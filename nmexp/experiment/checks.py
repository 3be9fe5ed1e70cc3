"""Mistakes that no single section can see: missing files, and sections that disagree."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from nmexp.config import Config, Mistake
from nmexp.data.dataset import Dataset
from nmexp.data.text import Text
from nmexp.errors import suggest
from nmexp.experiment.main import Main
from nmexp.files import is_device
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


def in_training(config: Config, main: Main) -> Iterator[Mistake]:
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
    yield from in_test_sets(config, main.test_datasets, main.runners, [config])


def in_test_sets(
    config: Config, datasets: Sequence[Dataset], runners: Sequence[Runner], files: Iterable[Config]
) -> Iterator[Mistake]:
    """`files` are all the INI files in use, whose inputs no output may replace."""
    inputs = {each.path.resolve() for each in files}
    for each in files:
        inputs |= {path.resolve() for *_, text in _input_texts(each) for path in text.existing()}
    written = [name for r in runners for name in (r.output_series, r.n_best_series)]
    for dataset in datasets:
        yield from _lacking(config, dataset, _sources(runners))
        for series, name in dataset.outputs or ():
            path = Path(name).expanduser()
            if series not in written:
                cause = f"no runner writes the series {series}.{suggest(series, written)}"
                yield config.mistake(dataset, "outputs", cause)
            if path.resolve() in inputs and not is_device(path):
                cause = f"{name} is an input, and would be overwritten. Choose another name."
                yield config.mistake(dataset, "outputs", cause)
            if path.is_dir():
                yield config.mistake(dataset, "outputs", f"{name} is a folder; name a file.")


def _sources(runners: Sequence[Runner]) -> list[str]:
    return [part.data_id for part in embedded_inputs(runner.decoder for runner in runners)]


def _lacking(config: Config, dataset: Dataset, needed: Iterable[str]) -> Iterator[Mistake]:
    for name in dict.fromkeys(needed):
        if name not in dataset.series:
            cause = f"the experiment reads a series {name}, but this dataset has only "
            yield config.mistake(dataset, "series", f"{cause}{', '.join(dataset.series)}.")
