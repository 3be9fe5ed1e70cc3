"""A whole training run: from raw text to test scores."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

from nmexp.errors import UserError
from nmexp.experiment.directory import RESULTS, TRANSLATIONS
from nmexp.experiment.experiment import Experiment
from nmexp.experiment.main import Main
from nmexp.experiment.scoring import Result, run_datasets
from nmexp.files import write_lines, write_versioned
from nmexp.machine import has_bfloat16
from nmexp.network.checkpoint import blueprint
from nmexp.runners.trained_model import Resources
from nmexp.training.best import BestCheckpoints
from nmexp.training.corpus import Corpus, encode_pairs, fed_parts

RESULTS_FORMAT = 1

log = logging.getLogger("nmexp")


@contextmanager
def started(experiment: Experiment, *, overwrite: bool) -> Iterator[None]:
    """Check the data, and only then make the run directory, which no one else may train in."""
    main, directory = experiment.main, experiment.directory
    if not (overwrite or main.overwrite_output_dir):
        directory.check_is_free()
    for dataset in filter(None, [main.train_dataset, *main.validation_sets, *main.test_datasets]):
        if dataset.count_lines() == 0 and dataset not in main.test_datasets:
            texts = ", ".join(map(str, dataset.texts.values()))
            raise UserError(f"[{dataset.name}] has no sentences: {texts} hold no lines.")
    outputs = [path for dataset in main.test_datasets for _, path in dataset.output_paths]
    with directory.locked():
        directory.create(experiment.config, main.output, outputs)
        with directory.keeping_log():
            yield


def train(experiment: Experiment) -> list[Result]:
    """Train an experiment that is `started`. Returns the results on the test sets."""
    main, directory = experiment.main, experiment.directory.path
    resources = experiment.resources()
    corpus = read_corpus(main, resources)
    if main.validation_sets:
        resources.tuning_file()
    for runner in main.runners:
        runner.prepare(resources)
    _fit(main, corpus, resources, directory)
    results = run_datasets(main, experiment.trained(resources), main.test_datasets)
    for result in results:
        for series, lines in result.outputs.items():
            name = quote(f"{result.dataset.name}.{series}.txt", safe=" ")
            write_lines(directory / TRANSLATIONS / name, lines)
    datasets = [
        {"name": each.dataset.name, "scores": each.metrics(), "milliseconds": each.milliseconds}
        for each in results
    ]
    write_versioned(directory / RESULTS, RESULTS_FORMAT, {"test_datasets": datasets})
    return results


def read_corpus(main: Main, resources: Resources) -> Corpus:
    assert main.trainer and main.train_dataset
    dataset, decoders = main.train_dataset, list(main.trainer.loss_weights)
    scheme = main.batching_of(dataset)
    return Corpus(
        encode_pairs(dataset, decoders, resources.workspace, main.max_train_length),
        [part.name for part in fed_parts(decoders) if scheme.counts(part.data_id)],
        scheme,
        main.random_seed if dataset.shuffled else None,
    )


def _fit(main: Main, corpus: Corpus, resources: Resources, directory: Path) -> None:
    # Imported late, so that every mistake in the data shows before TensorFlow loads.
    from nmexp.experiment.validation import Validation
    from nmexp.network.network import Network
    from nmexp.nn import GPUS, keras
    from nmexp.nn.threads import use_cores
    from nmexp.training.loop import Training

    assert main.trainer
    use_cores(main.tf_manager.num_threads, sharded=True)
    keras.utils.set_random_seed(main.random_seed)
    precision: str = main.precision
    if precision == "auto":
        precision = "bfloat16" if has_bfloat16() and not GPUS else "float32"
    network = Network(main.decoders, resources.workspace, precision)
    size = sum(weight.value.shape.num_elements() for weight in network.weights.values())
    log.info(
        "Training %s weights on %s pairs, in %s on the %s.",
        *(f"{size:,}", f"{len(corpus):,}", precision, "GPU" if GPUS else "CPU"),
    )
    lower_is_better = any(each.evaluator.lower_is_better for each in main.evaluations[-1:])
    Training(
        main,
        main.trainer,
        corpus,
        network,
        blueprint(main.decoders, resources.workspace),
        directory,
        BestCheckpoints(directory, main.tf_manager.save_n_best, lower_is_better),
        Validation(main, network, resources) if main.validation_sets else None,
    ).run()
