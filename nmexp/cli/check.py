"""List every mistake in an experiment, datasets or sweep file, without loading TensorFlow."""

import gc
from argparse import ArgumentParser, Namespace

from nmexp.cli.options import add_experiment, experiment_config
from nmexp.cli.sweep import planned
from nmexp.errors import UserError


def add_arguments(parser: ArgumentParser) -> None:
    add_experiment(parser)


def run(options: Namespace) -> None:
    gc.disable()  # The time goes into imports, which make many objects and no garbage.
    try:
        _check(options)
    finally:
        gc.freeze()
        gc.enable()


def _check(options: Namespace) -> None:
    from nmexp.config.interpreter import IsSweep
    from nmexp.experiment.experiment import Experiment, build
    from nmexp.experiment.main import DatasetsMain
    from nmexp.experiment.text_checks import check_texts

    try:
        config = experiment_config(options)
    except IsSweep:
        if refusals := planned(options).refusals():
            raise UserError("\n".join(refusals)) from None
        print(f"{options.experiment}: no mistakes.")
        return
    if "test_datasets" in config.main_keys and config.main_keys.isdisjoint({"output", "runners"}):
        build(config, DatasetsMain, lambda main: (), needs_files=True)
    else:
        check_texts(Experiment.to_train(config), make=False)
    print(f"{options.experiment}: no mistakes.")
