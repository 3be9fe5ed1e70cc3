"""A reader of part of a file, for cross-validation."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from nmexp.data.text import Reader
from nmexp.errors import require
from nmexp.ranges import PositiveInt


@dataclass(frozen=True, kw_only=True)
class FoldReader(Reader):
    """Deals the lines out to `folds` in turn, and reads one `fold` or, with `rest`, the others."""

    fold: PositiveInt
    folds: PositiveInt
    rest: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        require(
            ("folds", self.folds > 1, "must be at least 2."),
            ("fold", self.fold <= self.folds, f"cannot exceed folds={self.folds}."),
        )

    def lines(self, path: Path) -> Iterator[str]:
        numbered = enumerate(super().lines(path))
        return (line for at, line in numbered if (at % self.folds + 1 == self.fold) != self.rest)
