"""Opening a trained run for translation or export."""

from pathlib import Path

from nmexp.experiment.experiment import Experiment
from nmexp.runtime.manifest import check_is_free, write_export
from nmexp.runtime.translator import Translator


def open_run(directory: Path, section: str | None = None) -> Translator:
    experiment = Experiment.stored_in(directory)
    runner = experiment.runner(section)
    return runner.open(experiment.trained(experiment.resources(sealed=True)))


def export_run(directory: Path, section: str | None, output: Path) -> None:
    check_is_free(output)
    experiment = Experiment.stored_in(directory)
    runner = experiment.runner(section)
    model = experiment.trained(experiment.resources(sealed=True))
    # The float32 graph computes what TensorFlow does, so the tuned weights still hold.
    reader = model.reader(runner.decoder, "int8" if runner.backend == "int8" else "float32")
    write_export(runner.translator(reader, runner.search(model)), runner.name, output)
