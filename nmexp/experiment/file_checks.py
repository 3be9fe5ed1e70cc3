"""Files that an experiment names: inputs that are missing, and outputs that would do harm."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from nmexp.config import Config, Mistake
from nmexp.data.text import Text
from nmexp.experiment.directory import MARKER, RunDirectory
from nmexp.experiment.main import Main
from nmexp.files import user_path, why_not_an_output, why_unwritable
from nmexp.parts.part import Part, in_running_order


def input_texts(config: Config) -> Iterator[tuple[object, str, Text]]:
    for section in list(config.objects.values()):
        for key, text in getattr(section, "input_texts", tuple)():
            yield section, key, text


def missing_files(config: Config) -> Iterator[Mistake]:
    for section, key, text in input_texts(config):
        yield from (config.mistake(section, key, problem) for problem in text.problems())


def in_directory(config: Config, main: Main, directory: RunDirectory) -> Iterator[Mistake]:
    if cause := why_unwritable(directory.path / MARKER):
        yield config.mistake(main, "output", cause)
    read = [(owner, key, p) for owner, key, text in input_texts(config) for p in text.existing()]
    starts = [(part, "load_checkpoint") for part in in_running_order(main.decoders)]
    for owner, key in [(main, "initial_variables"), *starts]:
        if name := getattr(owner, key):
            read.append((owner, key, user_path(name)))
    savers: dict[Path, Part] = {}
    for part in in_running_order(main.decoders):
        if part.save_checkpoint:
            first = savers.setdefault((path := user_path(part.save_checkpoint)).resolve(), part)
            shared = f"[{first.name}] is saved to {path} too." if first is not part else None
            if cause := shared or why_not_to_write(path, directory, [config]):
                yield config.mistake(part, "save_checkpoint", cause)
    for owner, key, path in read:
        if directory.owns(path) or directory.owns(path / MARKER):
            cause = f"{path} belongs to the run that would be moved aside. Copy it elsewhere."
            yield config.mistake(owner, key, cause)
    for dataset in main.test_datasets:
        for _, path in dataset.output_paths:
            run = next((each for each in path.resolve().parents if (each / MARKER).exists()), None)
            if run is not None and not directory.path.resolve().is_relative_to(run):
                cause = f"{path} lies in another experiment's run, and could replace its results."
                yield config.mistake(dataset, "outputs", cause)


def why_not_to_write(path: Path, directory: RunDirectory, files: Iterable[Config]) -> str | None:
    """`files` are all the INI files in use, whose inputs no output may replace."""
    inputs = [each.path for each in files]
    inputs += [p for each in files for *_, text in input_texts(each) for p in text.existing()]
    if not (cause := why_not_an_output(path, inputs)) and directory.owns(path):
        return f"{path} is one of the run's own files. Choose another name."
    return cause
