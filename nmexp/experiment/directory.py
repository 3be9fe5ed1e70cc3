"""The run directory: everything that translation needs, with no path to the outside."""

import logging
import shlex
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import count
from pathlib import Path

from nmexp.data.derived import DerivedFiles
from nmexp.errors import UserError
from nmexp.files import read_versioned, user_path, write_lines, write_versioned, written_aside
from nmexp.locks import try_lock
from nmexp.network.checkpoint import Checkpoint
from nmexp.records import CURVES, RESULTS
from nmexp.training.best import FINAL, LAST, PREFIX, PREVIOUS
from nmexp.training.state import latest_whole

FORMAT = 2
MARKER, EXPERIMENT, LOG = "run.json", "experiment.ini", "experiment.log"
TRANSLATIONS = "translations"
OWN_FILES = (
    *(MARKER, EXPERIMENT, LOG, RESULTS, CURVES, TRANSLATIONS, "original.ini", "args", "derived"),
    *(f"{PREFIX}*", "events.out.tfevents.*"),
)
AFRESH = (
    "To train afresh, choose another [main] output, or pass -f; the old files are then kept in a "
    "subfolder."
)

log = logging.getLogger("nmexp")


@dataclass(frozen=True)
class RunDirectory:
    path: Path

    @classmethod
    def of(cls, ini: Path, output: str) -> "RunDirectory":
        """A run's own INI file means the directory it lies in, unless its output is changed."""
        marker = ini.parent / MARKER
        is_runs_own = ini.name == EXPERIMENT and marker.exists()
        if is_runs_own and read_versioned(marker, FORMAT).get("output", output) == output:
            return cls(ini.parent)
        return cls(user_path(output))

    def check_is_run(self) -> None:
        if not (self.path / MARKER).is_file():
            raise UserError(
                f"{self.path} is not a run directory: it has no {MARKER}. Give the directory "
                "that nmexp-train wrote, which is [main] output."
            )
        read_versioned(self.path / MARKER, FORMAT)

    def format(self) -> int:
        """Return the version that the run was begun with, or the newest if there is no run."""
        marker = self.path / MARKER
        return int(read_versioned(marker, FORMAT)["format"]) if marker.is_file() else FORMAT

    def derived(self, *, sealed: bool = False) -> DerivedFiles:
        return DerivedFiles(self.path / "derived", sealed)

    def owns(self, path: Path) -> bool:
        """Whether `path` is, or lies in, something that every run writes."""
        path, root = path.resolve(), self.path.resolve()
        top = path.relative_to(root).parts[:1] if path.is_relative_to(root) else ()
        return any(fnmatchcase(name, pattern) for name in top for pattern in OWN_FILES)

    def has_weights(self) -> bool:
        return any(self.path.glob(f"{PREFIX}*"))

    def is_finished(self) -> bool:
        """Whether training has ended. Its state may have been deleted since, to save space."""
        with suppress(UserError, OSError, TypeError):  # Its header tells, without the gigabytes.
            return bool(Checkpoint(self.path / LAST).training["is_finished"])
        last = latest_whole(self.path)
        return last.training["is_finished"] if last else (self.path / FINAL).exists()

    def check_is_free(self) -> None:
        """A run that ended before it saved any weights is not worth an error."""
        is_ours = (self.path / MARKER).exists()
        if self.has_weights() or (self._own_files() and not is_ours):
            raise UserError(
                f"{self.path} already holds an experiment, but no {LAST} to resume from. {AFRESH}"
            )

    @contextmanager
    def locked(self) -> Iterator[None]:
        self.path.mkdir(parents=True, exist_ok=True)
        with (self.path / ".lock").open("a") as lock:
            if not try_lock(lock):
                raise UserError(
                    f"Another process is training in {self.path}. Wait for it to end, or choose "
                    "another [main] output."
                )
            yield

    def move_aside(self, also_written: Iterable[Path]) -> None:
        root = self.path.resolve()
        paths = [path.resolve() for path in also_written if path.is_file()]
        old = {path.relative_to(root) for path in paths if path.is_relative_to(root)}
        if old := old | {path.relative_to(self.path) for path in self._own_files()}:
            aside = next(p for n in count(1) if not (p := self.path / f"old-{n}").exists())
            # If this is cut short, what remains is neither resumed nor taken for a stranger's.
            for name in sorted(
                old, key=lambda n: (n.name == MARKER, n.name not in (LAST, PREVIOUS))
            ):
                (aside / name).parent.mkdir(parents=True, exist_ok=True)
                (root / name).rename(aside / name)
            log.info("Moved the earlier run to %s.", aside)

    def holds(self, resolved: str) -> bool:
        """Whether the run was begun with exactly these settings."""
        stored = self.path / EXPERIMENT
        return (
            stored.is_file()
            and stored.read_text("utf-8", "surrogateescape").strip() == resolved.strip()
        )

    def describe(self, original: bytes, resolved: str, output: str, version: int) -> None:
        """`output` is the directory as the INI file spells it."""
        write_versioned(self.path / MARKER, version, {"output": output})
        with written_aside(self.path / "original.ini") as copy:
            copy.write_bytes(original)
        write_lines(self.path / EXPERIMENT, [resolved.rstrip()])
        write_lines(self.path / "args", [shlex.join(sys.argv)])

    def remove_half_written(self) -> None:
        """What a trainer that was killed had written aside."""
        for path in self.path.glob(f".[0-9]*.{PREFIX}*"):
            path.unlink()

    def _own_files(self) -> list[Path]:
        return [path for pattern in OWN_FILES for path in self.path.glob(pattern)]

    @contextmanager
    def keeping_log(self) -> Iterator[None]:
        handler = logging.FileHandler(self.path / LOG, encoding="utf-8", errors="surrogateescape")
        handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
        log.addHandler(handler)
        try:
            yield
        finally:
            log.removeHandler(handler)
            handler.close()
