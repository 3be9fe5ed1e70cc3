"""Train a model or resume its training, tune its search, and score the test sets."""

from argparse import ArgumentParser, Namespace
from functools import partial

from nmexp.cli.options import add_experiment, experiment_config
from nmexp.interruptions import Interruptions


def add_arguments(parser: ArgumentParser) -> None:
    add_experiment(parser)
    parser.add_argument(
        "-f", "--overwrite", action="store_true", help="move an earlier run aside and start afresh"
    )
    parser.add_argument("-i", "--init", action="store_true", help="only write the run directory")


def run(options: Namespace) -> None:
    interruptions = Interruptions()
    with interruptions.caught():
        from nmexp.cli.results import print_results
        from nmexp.experiment.directory import FORMAT
        from nmexp.experiment.experiment import Experiment
        from nmexp.experiment.train import train

        experiment = Experiment.to_train(
            experiment_config(options), FORMAT if options.overwrite else None
        )
        report = partial(print_results, examples=3)
        train(
            experiment, interruptions, report, overwrite=options.overwrite, only_begin=options.init
        )
