"""The n best checkpoints, under Neural Monkey's names."""

from collections.abc import Callable
from pathlib import Path

from nmexp.errors import UserError
from nmexp.files import read_lines, write_lines

PREFIX = "variables.data"
BEST, AVERAGE, FINAL = f"{PREFIX}.best", f"{PREFIX}.avg", f"{PREFIX}.final"
LAST, PREVIOUS = f"{PREFIX}.last", f"{PREFIX}.previous"


def default_checkpoint(directory: Path) -> Path:
    """The one that validated best, which may be the average; without validation, the latest."""
    for name in (BEST, FINAL, LAST, PREVIOUS):
        if (directory / name).exists():
            return named_checkpoint(directory / name)
    raise UserError(f"{directory} holds no trained weights yet. Run nmexp-train first.")


def named_checkpoint(path: Path) -> Path:
    """A run directory stands for its default checkpoint."""
    if path.is_dir():
        return default_checkpoint(path)
    if path.name == BEST and path.exists():
        if not (name := "".join(read_lines(path)).strip()) or Path(name).name != name:
            raise UserError(
                f"{path} is damaged. It should hold the name of the best checkpoint, such as "
                f"{PREFIX}.0. Write that name in it, or delete it to use the last weights."
            )
        path = path.with_name(name)
    if path.name == f"{AVERAGE}-0":  # as Neural Monkey's averaging script names it
        path = path.with_name(AVERAGE)
    if not path.is_file():
        present = ", ".join(sorted(each.name for each in path.parent.glob(f"{PREFIX}*")))
        raise UserError(f"{path}: no such checkpoint. The folder holds {present or 'none'}.")
    return path


class BestCheckpoints:
    """Numbers in file names are slots, not ranks: a better checkpoint replaces the worst."""

    def __init__(self, directory: Path, count: int, merits: dict[str, float]) -> None:
        """`merits`, which this keeps up to date, holds each filled slot's; higher is better."""
        self._directory, self._merits = directory, merits
        self._names = [PREFIX] if count == 1 else [f"{PREFIX}.{slot}" for slot in range(count)]

    @property
    def paths(self) -> list[Path]:
        return [self._directory / name for name in self._merits]

    def beats_all(self, merit: float) -> bool:
        return all(merit > other for other in self._merits.values())

    def offer(self, merit: float, save: Callable[[Path], None]) -> None:
        slot = min(self._names, key=lambda name: (name in self._merits, self._merits.get(name)))
        # On a tie the later weights win: early scores are often all zero.
        if merit >= self._merits.get(slot, float("-inf")):
            save(self._directory / slot)
            self._merits.pop(slot, None)
            self._merits[slot] = merit
        self.choose_best()

    def choose_best(self) -> None:
        self.choose(max(reversed(self._merits), key=self._merits.__getitem__))

    def choose(self, name: str) -> None:
        write_lines(self._directory / BEST, [name])
