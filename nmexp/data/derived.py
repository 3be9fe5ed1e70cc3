"""Files made on first need and kept in a run: subwords, language models, graphs, tuned weights."""

import dataclasses
import hashlib
import json
import logging
import shutil
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from nmexp.data.text import Text
from nmexp.errors import UserError
from nmexp.files import read_versioned, why_unwritable, write_versioned, written_aside

FORMAT = 1

log = logging.getLogger("nmexp")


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
        return value.__qualname__
    if dataclasses.is_dataclass(value):
        members = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    else:
        members = {k: v for k, v in getattr(value, "__dict__", {}).items() if k[0] != "_"}
    return {"class": type(value).__name__, **plain(members)}


def fingerprint(settings: object) -> str:
    return hashlib.sha256(json.dumps(plain(settings), sort_keys=True).encode()).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


@dataclasses.dataclass(frozen=True)
class DerivedFiles:
    """Each file's name holds a fingerprint of the settings and texts that it was made from.

    A record beside it lets a run find the file when those texts are gone. A `sealed` store looks
    at no text that it does not need, so it answers the same from any working directory.
    """

    directory: Path
    sealed: bool = False
    shared: "DerivedFiles | None" = None  # where other runs may have made the same already

    def get(
        self, name: str, settings: object, texts: Sequence[Text], make: Callable[[Path], object]
    ) -> Path:
        """The file for these settings and texts, written by `make` if it is not there yet."""
        # Folders are left out, so that data may move and still be known by its content.
        recipe = plain([settings, [([Path(p).name for p in t.patterns], t.reader) for t in texts]])
        written_as = plain([text.patterns for text in texts])
        records = [record for record in self._records(name) if record["recipe"] == recipe]
        same_paths = [record for record in records if record["paths"] == written_as]
        problems = [] if same_paths and self.sealed else [p for t in texts for p in t.problems()]
        if same_paths and (self.sealed or problems):
            path = self.directory / same_paths[0]["file"]
            if len(same_paths) > 1:
                log.warning("Using %s, the first one made; its sources changed later.", path)
            return path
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
        return path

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
        """Oldest first, so that a later experiment never changes what a sealed run uses."""
        present = (each for each in self._listed(name) if (self.directory / each["file"]).exists())
        return sorted(present, key=lambda record: record["rank"])


def _stamp(path: Path) -> str:
    """Changes when the file does, which saves hashing a corpus at every start."""
    status = path.stat()
    return f"{path.name} {status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
