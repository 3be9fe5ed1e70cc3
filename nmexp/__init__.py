"""Machine-translation experiments as INI files."""

from collections.abc import Sequence
from os import PathLike
from typing import TYPE_CHECKING

from nmexp.errors import UserError
from nmexp.files import user_path

if TYPE_CHECKING:
    from nmexp.runtime.translator import Translator
    from nmexp.text.glossary import GlossarySource

__all__ = ["UserError", "load"]

Directory = str | PathLike[str]


def load(
    directory: Directory | Sequence[Directory],
    runner: str | None = None,
    weights: Sequence[float] | None = None,
    glossary: "GlossarySource | None" = None,
) -> "Translator":
    """Open an export, a run, or a list of runs as an ensemble with these `weights`.

    `runner` is a section of the first run, by default its last runner. A run's INI file can name
    any code, so give a stranger's export as FOLDER/model.json, which is never taken for a run.
    `glossary` is a tab-separated file or a dictionary of source terms and their translations.
    """
    from nmexp.runtime.manifest import export_at, open_export

    given = [directory] if isinstance(directory, str | PathLike) else directory
    paths = list(map(user_path, given))
    exports = list(filter(None, map(export_at, paths)))
    if not paths or (exports and (len(paths) > 1 or weights)):
        raise UserError("Give one export, or one or more run directories.")
    if exports:
        translator = open_export(exports[0], runner)
    else:
        from nmexp.experiment.loading import open_runs

        translator = open_runs(paths, runner, weights)
    return translator if glossary is None else translator.with_glossary(glossary)
