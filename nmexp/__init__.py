"""Machine-translation experiments as INI files."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from nmexp.errors import UserError

if TYPE_CHECKING:
    from nmexp.runtime.translator import Translator

__all__ = ["UserError", "load"]


def load(directory: str | PathLike[str], runner: str | None = None) -> "Translator":
    """Open a run directory with the runner of that section, by default the last one."""
    from nmexp.experiment import loading

    return loading.load(Path(directory).expanduser(), runner)
