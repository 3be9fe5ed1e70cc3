"""Machine-translation experiments as INI files."""

from os import PathLike
from typing import TYPE_CHECKING

from nmexp.errors import UserError
from nmexp.files import user_path

if TYPE_CHECKING:
    from nmexp.runtime.translator import Translator

__all__ = ["UserError", "load"]


def load(directory: str | PathLike[str], runner: str | None = None) -> "Translator":
    """Open an export, or a run with the runner of that section, by default the last one."""
    from nmexp.runtime.manifest import MANIFEST, open_export

    path = user_path(directory)
    if (path / MANIFEST).exists():
        return open_export(path, runner)
    from nmexp.experiment.loading import open_run

    return open_run(path, runner)
