"""Locks that end with their process, and folders that appear whole or not at all."""

import fcntl
import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from nmexp.errors import UserError

UNFINISHED, LOCK = ".nmexp-unfinished", ".lock"

log = logging.getLogger("nmexp")


def try_lock(file: IO[str] | int) -> bool:
    """Lock an open file or folder until it is closed. Return False if another process holds it."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError as error:  # Some cluster file systems have no locks.
        log.warning("%s cannot be locked: %s.", getattr(file, "name", "A folder"), error.strerror)
    return True


@contextmanager
def folder_written_aside(folder: Path) -> Iterator[Path]:
    """Yield a temporary folder that becomes `folder` only if the block succeeds.

    What a killed process left beside it is removed first. Its name shows what it is.
    """
    folder = folder.resolve()
    for left in folder.parent.glob(f"*{UNFINISHED}"):
        with suppress(OSError), (left / LOCK).open("a") as lock:
            if try_lock(lock):
                shutil.rmtree(left)
    aside = folder.with_name(folder.name + UNFINISHED)
    aside.mkdir(parents=True, exist_ok=True)
    with (aside / LOCK).open("a") as lock:
        if not try_lock(lock):
            raise UserError(f"Another process is writing {folder}. Wait for it to end.")
        try:
            yield aside
            aside.rename(folder)
            (folder / LOCK).unlink()
        finally:
            shutil.rmtree(aside, ignore_errors=True)
