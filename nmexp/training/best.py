"""The n best checkpoints, under Neural Monkey's names."""

from collections.abc import Callable
from pathlib import Path

from nmexp.errors import UserError
from nmexp.files import read_lines, write_lines

PREFIX = "variables.data"
BEST, AVERAGE, FINAL, LAST = (f"{PREFIX}.{kind}" for kind in ("best", "avg", "final", "last"))


def default_checkpoint(directory: Path) -> Path:
    """The one that validated best, which may be the average; without validation, the latest."""
    for name in (BEST, FINAL, LAST):
        if (directory / name).exists():
            return named_checkpoint(directory / name)
    raise UserError(f"{directory} holds no trained weights yet. Run nmexp-train first.")


def named_checkpoint(path: Path) -> Path:
    if path.name == BEST and path.exists():
        path = path.with_name("".join(read_lines(path)).strip())
    if path.name == f"{AVERAGE}-0":  # as Neural Monkey's averaging script names it
        path = path.with_name(AVERAGE)
    if not path.is_file():
        present = ", ".join(sorted(each.name for each in path.parent.glob(f"{PREFIX}*")))
        raise UserError(f"{path}: no such checkpoint. The folder holds {present or 'none'}.")
    return path


class BestCheckpoints:
    """Numbers in file names are slots, not ranks: a better checkpoint replaces the worst."""

    def __init__(self, directory: Path, count: int, lower_is_better: bool) -> None:
        self._directory = directory
        self._sign = -1 if lower_is_better else 1
        self._names = [PREFIX] if count == 1 else [f"{PREFIX}.{slot}" for slot in range(count)]
        self._merits: dict[str, float] = {}
        self.validations_since_best = 0

    @property
    def paths(self) -> list[Path]:
        return [self._directory / name for name in self._merits]

    def beats_all(self, score: float) -> bool:
        return all(self._sign * score > merit for merit in self._merits.values())

    def offer(self, score: float, save: Callable[[Path], None]) -> None:
        is_best = self.beats_all(score)
        self.validations_since_best = 0 if is_best else self.validations_since_best + 1
        slot = min(self._names, key=lambda name: self._merits.get(name, float("-inf")))
        # On a tie the later weights win: early scores are often all zero.
        if self._sign * score >= self._merits.get(slot, float("-inf")):
            save(self._directory / slot)
            self._merits[slot] = self._sign * score
            if self._merits[slot] == max(self._merits.values()):
                self.choose(slot)

    def choose(self, name: str) -> None:
        write_lines(self._directory / BEST, [name])
