"""Opening a trained run for translation."""

from pathlib import Path

from nmexp.experiment.experiment import Experiment
from nmexp.runtime.translator import Translator


def load(directory: Path, runner: str | None = None) -> Translator:
    experiment = Experiment.stored_in(directory)
    chosen = experiment.runner(runner)
    return chosen.open(experiment.trained(experiment.resources(sealed=True)))
