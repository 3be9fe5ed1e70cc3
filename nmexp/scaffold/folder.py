"""The folder that `nmexp init` fills, which an interrupted attempt never blocks."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from nmexp.errors import UserError
from nmexp.files import why_unwritable
from nmexp.locks import try_lock

INI, DATA, RUN = "experiment.ini", "data", "run"
UNFINISHED = ".unfinished-init"


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """Yield a hidden folder. If the block succeeds, its INI file and data move into `folder`."""
    if cause := why_unwritable(folder / INI):
        raise UserError(f"{folder / INI} cannot be written: {cause}")
    stage = folder / UNFINISHED
    try:
        with ExitStack() as stack:
            for made in reversed([each for each in (folder, *folder.parents) if not each.exists()]):
                made.mkdir(exist_ok=True)
                stack.callback(_remove_if_empty, made)
            stack.enter_context(_locked(folder))
            _clear(stage)
            for path in (folder / name for name in (INI, DATA, RUN)):
                if path.exists() or path.is_symlink():
                    raise UserError(f"{path} exists already. Choose another folder.")
            stack.callback(_clear, stage)
            (stage / DATA).mkdir(parents=True)
            yield stage
            for name in (DATA, INI):
                (stage / name).rename(folder / name)
    except OSError as error:
        raise UserError(
            f"{folder} cannot be written: {error.strerror}. Free some space there, or choose "
            "another folder."
        ) from None


def _clear(stage: Path) -> None:
    # Between the two moves, the data beside the stage is an unfinished attempt's own.
    if (stage / INI).exists() and not (stage / DATA).exists():
        with suppress(FileNotFoundError):
            (stage.parent / DATA).rename(stage / DATA)
    (stage / INI).unlink(missing_ok=True)
    shutil.rmtree(stage, ignore_errors=True)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        if not try_lock(descriptor):
            raise UserError(f"Another `nmexp init` is writing {folder}. Wait for it.")
        yield
    finally:
        os.close(descriptor)
