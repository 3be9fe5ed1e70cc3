"""Train a model, tune its search, and score the test sets."""

from argparse import ArgumentParser, Namespace

from nmexp.cli.options import add_experiment, experiment_config


def add_arguments(parser: ArgumentParser) -> None:
    add_experiment(parser)
    parser.add_argument(
        "-f", "--overwrite", action="store_true", help="move an earlier run aside and start afresh"
    )
    parser.add_argument("-i", "--init", action="store_true", help="only write the run directory")


def run(options: Namespace) -> None:
    from nmexp.cli.results import print_results
    from nmexp.experiment.experiment import Experiment
    from nmexp.experiment.train import started, train

    experiment = Experiment.to_train(experiment_config(options))
    with started(experiment, overwrite=options.overwrite):
        if not options.init:
            print_results(train(experiment), examples=3)
