"""The run directory: everything that translation needs, with no path to the outside."""

import logging
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from nmexp.config import Config
from nmexp.data.derived import DerivedFiles
from nmexp.errors import UserError
from nmexp.files import read_versioned, write_lines, write_versioned, written_aside
from nmexp.training.best import PREFIX

FORMAT = 1
MARKER, EXPERIMENT, LOG, RESULTS = "run.json", "experiment.ini", "experiment.log", "results.json"
OWN_FILES = (
    *(MARKER, EXPERIMENT, LOG, RESULTS, "original.ini", "args", "derived"),
    *(f"{PREFIX}*", "events.out.tfevents.*"),
)

log = logging.getLogger("nmexp")


@dataclass(frozen=True)
class RunDirectory:
    path: Path

    @classmethod
    def of(cls, ini: Path, output: str) -> "RunDirectory":
        """A run's own INI file means the directory it lies in, wherever that has moved."""
        if ini.name == EXPERIMENT and (ini.parent / MARKER).exists():
            return cls(ini.parent)
        return cls(Path(output).expanduser())

    def check_is_run(self) -> None:
        if not (self.path / MARKER).is_file():
            raise UserError(
                f"{self.path} is not a run directory: it has no {MARKER}. Give the directory "
                "that nmexp-train wrote, which is [main] output."
            )
        read_versioned(self.path / MARKER, FORMAT)

    def derived(self, *, sealed: bool = False) -> DerivedFiles:
        return DerivedFiles(self.path / "derived", sealed)

    def check_is_free(self) -> None:
        """A run that ended before it saved any weights is not worth an error."""
        is_ours = (self.path / MARKER).exists()
        if any(self.path.glob(f"{PREFIX}*")) or (self._own_files() and not is_ours):
            raise UserError(
                f"{self.path} already holds an experiment. Choose another [main] output, or "
                "pass -f to start afresh; the old files are then kept in a subfolder."
            )

    def create(self, config: Config, outputs: list[Path]) -> None:
        """`outputs` are the files that the run will write besides its own."""
        original, resolved = config.path.read_bytes(), config.dump()
        inside = (
            [p for p in outputs if p.is_file() and p.parent.samefile(self.path)]
            if self.path.is_dir()
            else []
        )
        if old := {*self._own_files(), *inside}:
            aside = next(p for n in count(1) if not (p := self.path / f"old-{n}").exists())
            aside.mkdir()
            for path in old:
                path.rename(aside / path.name)
            log.info("Moved the earlier run to %s.", aside)
        write_versioned(self.path / MARKER, FORMAT, {})
        with written_aside(self.path / "original.ini") as copy:
            copy.write_bytes(original)
        write_lines(self.path / EXPERIMENT, [resolved.rstrip()])
        write_lines(self.path / "args", [shlex.join(sys.argv)])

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
