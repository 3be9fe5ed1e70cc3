"""A whole training run: from raw text to test scores."""

import logging
from collections.abc import Callable
from contextlib import ExitStack

from nmexp.experiment.experiment import Experiment
from nmexp.experiment.preparation import Preparation, claim_directory
from nmexp.experiment.recording import record
from nmexp.experiment.scoring import Result, run_datasets
from nmexp.experiment.text_checks import check_texts
from nmexp.interruptions import Interruptions
from nmexp.machine import gpu_request
from nmexp.training.team import Team

log = logging.getLogger("nmexp")


def train(
    experiment: Experiment,
    interruptions: Interruptions,
    report: Callable[[list[Result]], None] | None,
    *,
    overwrite: bool = False,
    only_begin: bool = False,
) -> None:
    """Begin or resume the run, and `report` the results on the test sets, or leave those out."""
    team, directory, preparation = Team(), experiment.directory, Preparation(experiment)

    def prepare() -> None:
        nonlocal preparation
        check_texts(experiment, afresh=overwrite)  # first, so that bad data moves no run aside
        held.enter_context(directory.locked())
        preparation = claim_directory(experiment, overwrite=overwrite)
        held.enter_context(directory.keeping_log())
        if not only_begin:
            preparation.make_files(for_runners=report is not None)

    def on_chief(work: Callable[[], None]) -> None:
        team.from_chief(interruptions.held(False)(work))

    if team.workers > 1 or gpu_request():
        from nmexp.nn.devices import use_cores

        use_cores(experiment.main.tf_manager.num_threads)
        log.setLevel(log.level if team.is_chief else logging.ERROR)
    # Workers that meet must stop together, so none of them stops at once.
    with interruptions.held(team.workers > 1), team.together(), ExitStack() as held:
        interruptions.install()  # again, since TensorFlow's workers take SIGTERM for themselves
        on_chief(prepare)
        if not only_begin:
            from nmexp.experiment.fitting import fit

            fit(preparation, team, interruptions)
            if report is not None:
                on_chief(lambda: report(_test(preparation)))


def _test(preparation: Preparation) -> list[Result]:
    experiment, main = preparation.experiment, preparation.main
    model = experiment.trained(preparation.resources)
    results = run_datasets(main, model, main.test_datasets)
    record(experiment, model, results, experiment.directory.path)
    return results
