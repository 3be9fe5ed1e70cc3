"""Files made on first need and kept in a run: subwords, language models, graphs, tuned weights."""

import dataclasses
import hashlib
import json
import shutil
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from nmexp.data.text import Text
from nmexp.errors import UserError
from nmexp.files import (
    read_lines,
    read_versioned,
    why_unwritable,
    write_lines,
    write_versioned,
    written_aside,
)
from nmexp.keys import GIVEN_KEYS

FORMAT = 1


def plain(value: object) -> Any:
    """Settings as JSON data that is equal whenever the settings are."""
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(map(plain, value), key=str)
    if isinstance(value, PurePath):
        return str(value)
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if hasattr(value, "__qualname__"):
        given = _given_keys(value)
        return [value.__qualname__, plain(given)] if given else value.__qualname__
    if dataclasses.is_dataclass(value):
        members = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    else:
        members = {k: v for k, v in getattr(value, "__dict__", {}).items() if k[0] != "_"}
    return {"class": type(value).__name__, **plain(_given_keys(value) | members)}


def _given_keys(value: object) -> dict[str, object]:
    return dict(getattr(value, "__dict__", {}).get(GIVEN_KEYS, {}))


def fingerprint(settings: object) -> str:
    return hashlib.sha256(json.dumps(plain(settings), sort_keys=True).encode()).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


@dataclasses.dataclass(frozen=True)
class DerivedFiles:
    """Each file's name holds a fingerprint of the settings and texts that it was made from.

    Whenever the texts are looked at, the file that they give becomes the current one for those
    settings and paths. A `sealed` store takes the current file without looking, so it answers the
    same from any working directory, and so does any store once the texts are gone.
    """

    directory: Path
    sealed: bool = False
    shared: "DerivedFiles | None" = None  # where other runs may have made the same already

    def get(
        self, name: str, settings: object, texts: Sequence[Text], make: Callable[[Path], object]
    ) -> Path:
        """The file for these settings and texts, written by `make` if it is not there yet."""
        recipe, written_as = _recipe(settings, texts)
        current = self.find(name, settings, texts) if texts else None
        if current and self.sealed:
            return current
        problems = [problem for text in texts for problem in text.problems()]
        records = [record for record in self._records(name) if record["recipe"] == recipe]
        if problems and (current or (self.sealed and records)):
            # A run of format 1 did not note where its data had moved to.
            return current or self.directory / records[-1]["file"]
        if problems:
            earlier = " ".join(pattern for r in records[:1] for t in r["paths"] for pattern in t)
            hint = f" The run has a {name} made from {earlier}: name that to use it."
            raise UserError(" ".join(problems) + hint * bool(earlier))

        seen = [*records, *(self.shared._records(name) if self.shared else ())]
        known = {stamp: digest for record in seen for stamp, digest in record["digests"].items()}
        stamps = [(_stamp(path), path) for text in texts for path in text.paths()]
        digests = {stamp: known.get(stamp) or file_digest(path) for stamp, path in stamps}
        identity = fingerprint([recipe, [digests[stamp] for stamp, _ in stamps]])[:12]
        stem, _, suffix = name.partition(".")
        path = self.directory / f"{stem}-{identity}.{suffix}"
        record_path = path.with_name(f"{path.name}.made-from")
        if not (path.exists() and record_path.exists()):
            if cause := why_unwritable(path):
                raise UserError(
                    f"These settings need a new {name} in the run, but {cause} Copy the run to "
                    "a writable place, or undo the change."
                )
            with written_aside(path) as aside:
                if self.shared:
                    shutil.copyfile(self.shared.get(name, settings, texts, make), aside)
                else:
                    make(aside)
            record = {"name": name, "file": path.name, "recipe": recipe, "paths": written_as}
            write_versioned(
                record_path, FORMAT, {**record, "digests": digests, "rank": len(records)}
            )
        pointer = self._pointer(name, recipe, written_as)
        if texts and not (path == current and pointer.exists()) and not why_unwritable(pointer):
            write_lines(pointer, [path.name])
        return path

    def find(self, name: str, settings: object, texts: Sequence[Text]) -> Path | None:
        """Return the current file for these settings and paths, without looking at the texts."""
        recipe, written_as = _recipe(settings, texts)
        # A run of format 1 has no pointers, and there the latest file is the one scored last.
        records = (
            r for r in self._records(name) if [r["recipe"], r["paths"]] == [recipe, written_as]
        )
        names = [record["file"] for record in records]
        if (pointer := self._pointer(name, recipe, written_as)).exists():
            names += read_lines(pointer)
        paths = (self.directory / each for each in reversed(names))
        return next(filter(Path.is_file, paths), None)

    def _pointer(self, name: str, recipe: object, written_as: object) -> Path:
        stem = name.partition(".")[0]
        return self.directory / f"{stem}-{fingerprint([name, recipe, written_as])[:12]}.current"

    def made(self, *names: str) -> set[Path]:
        """The files of these kinds."""
        return {self.directory / r["file"] for name in names for r in self._listed(name)}

    def forget(self, paths: Iterable[Path]) -> None:
        for path in paths:
            path.with_name(f"{path.name}.made-from").unlink()
            path.unlink(missing_ok=True)

    def _listed(self, name: str) -> list[dict[str, Any]]:
        stem, _, suffix = name.partition(".")
        paths = self.directory.glob(f"{stem}-*.{suffix}.made-from")
        return [each for path in paths if (each := read_versioned(path, FORMAT))["name"] == name]

    def _records(self, name: str) -> list[dict[str, Any]]:
        """Return the records of the files that exist, oldest first."""
        present = (each for each in self._listed(name) if (self.directory / each["file"]).exists())
        return sorted(present, key=lambda record: record["rank"])


def _recipe(settings: object, texts: Sequence[Text]) -> tuple[Any, Any]:
    """Return what identifies a file apart from its texts' content, and those texts' paths."""
    # Folders are left out, so that data may move and still be known by its content.
    names = [([Path(pattern).name for pattern in text.patterns], text.reader) for text in texts]
    return plain([settings, names]), plain([text.patterns for text in texts])


def _stamp(path: Path) -> str:
    """Changes when the file does, which saves hashing a corpus at every start."""
    status = path.stat()
    return f"{path.name} {status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
