"""Training one model of a sweep, and decoding its cells."""

import logging
import traceback
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from nmexp.catalog import CATALOG
from nmexp.config import read_config
from nmexp.errors import UserError
from nmexp.experiment.directory import EXPERIMENT
from nmexp.experiment.experiment import Experiment
from nmexp.experiment.recording import record
from nmexp.experiment.scoring import muted, run_datasets
from nmexp.experiment.train import train
from nmexp.files import write_lines
from nmexp.interruptions import Interruptions
from nmexp.records import FAILURE, Cell, Sweep
from nmexp.runners.shared_pass import SharedPass
from nmexp.sweep.identity import unfinished, weights_digest

log = logging.getLogger("nmexp")


def work_on(sweep: Path, model: str, interruptions: Interruptions) -> None:
    """A cell that fails gets its cause in a file, and the others go on."""
    described = Sweep.read(sweep)
    cells = [cell for cell in described.cells if cell.model == model]
    if not (cells := cells and unfinished(sweep, cells)):
        return
    with _noting_failure(sweep, cells, interruptions):
        with muted():
            configs = [read_config(sweep / cell.folder / EXPERIMENT, CATALOG) for cell in cells]
            experiments = [Experiment.to_run(each, described.format) for each in configs]
        if not experiments[0].directory.is_finished():
            train(_without_tests(configs[0].path, described.format), interruptions, None)
        by_batch_size = defaultdict(list)
        for cell, experiment in zip(cells, experiments, strict=True):
            by_batch_size[experiment.main.runners_batch_size].append((cell, experiment))
        for alike in by_batch_size.values():
            _decode(sweep, alike, interruptions)


def _without_tests(ini: Path, version: int) -> Experiment:
    """A fault in the first cell's test sets must not fail the other cells."""
    with muted():
        return Experiment.to_train(
            read_config(ini, CATALOG, settings=["test_datasets=[]"]), version
        )


def _decode(
    sweep: Path, cells: Sequence[tuple[Cell, Experiment]], interruptions: Interruptions
) -> None:
    _, first = cells[0]
    model, digest = first.trained(first.resources()), weights_digest(first.directory.path)
    shared = SharedPass(model, (runner for _, each in cells for runner in each.main.runners))
    for cell, experiment in cells:
        with _noting_failure(sweep, [cell], interruptions):
            main = experiment.main
            results = run_datasets(main, shared, main.test_datasets)
            for result in results:
                result.milliseconds.clear()  # These leave out the network's time.
                scores = (f"{name} {value:.2f}" for name, value in result.metrics().items())
                log.info("%s on [%s]: %s", cell.name, result.dataset.name, ", ".join(scores))
            record(experiment, model, results, sweep / cell.folder, cell.identity, digest)


@contextmanager
def _noting_failure(
    sweep: Path, cells: Sequence[Cell], interruptions: Interruptions
) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        interruptions.check()  # A library that is interrupted may raise anything.
        is_expected = isinstance(error, UserError | OSError)
        note_failure(sweep, cells, str(error) if is_expected else traceback.format_exc().rstrip())


def note_failure(sweep: Path, cells: Sequence[Cell], cause: str) -> None:
    for cell in cells:
        log.warning("%s failed: %s", cell.name, cause.rpartition("\n")[2])
        write_lines(sweep / cell.folder / FAILURE, [cause])
