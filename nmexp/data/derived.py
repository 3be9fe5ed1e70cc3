"""Files made on first need and kept in a run: subwords, language models, graphs, tuned weights."""

import dataclasses
import shutil
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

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
from nmexp.fingerprints import file_digest, fingerprint, plain

FORMAT = 1


@dataclasses.dataclass(frozen=True)
class DerivedFiles:
    """Each file's name holds a fingerprint of the settings and texts that it was made from.

    The files that a run last trained or scored with are the current ones for their settings and
    paths. A `sealed` store takes the current file without looking at the texts, so it answers the
    same from any working directory, and so does any store once the texts are gone.
    """

    directory: Path
    sealed: bool = False
    shared: "DerivedFiles | None" = None  # where other runs may have made the same already
    # The name of each file that was asked for, by the pointer that would make it the current one.
    used: dict[Path, str] = dataclasses.field(default_factory=dict, compare=False)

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
        if texts:
            self.used[pointer] = path.name
        if current and current != path and not pointer.exists():
            _point(pointer, current.name)  # or else the newer file would count as current
        return path

    def settle(self) -> None:
        """Make the files in use the current ones. A command that is refused never gets this far."""
        for pointer, name in self.used.items():
            _point(pointer, name)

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


def _point(pointer: Path, name: str) -> None:
    is_right = pointer.exists() and list(read_lines(pointer)) == [name]
    if not (is_right or why_unwritable(pointer)):
        write_lines(pointer, [name])


def _recipe(settings: object, texts: Sequence[Text]) -> tuple[Any, Any]:
    """Return what identifies a file apart from its texts' content, and those texts' paths."""
    # Folders are left out, so that data may move and still be known by its content.
    names = [([Path(pattern).name for pattern in text.patterns], text.reader) for text in texts]
    return plain([settings, names]), plain([text.patterns for text in texts])


def _stamp(path: Path) -> str:
    """Changes when the file does, which saves hashing a corpus at every start."""
    status = path.stat()
    return f"{path.name} {status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
