"""A reader of part of a file, for cross-validation."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from nmexp.data.text import Reader
from nmexp.errors import require
from nmexp.ranges import PositiveInt


@dataclass(frozen=True, kw_only=True)
class FoldReader(Reader):
    """Reads one `fold` of the lines or, with `rest`, the others. All files are dealt out alike."""

    fold: PositiveInt
    folds: PositiveInt
    rest: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        require(
            ("folds", self.folds > 1, "must be at least 2."),
            ("fold", self.fold <= self.folds, f"cannot exceed folds={self.folds}."),
        )

    def lines(self, path: Path) -> Iterator[str]:
        pairs = zip(super().lines(path), self._folds_of_lines(), strict=False)
        return (line for line, fold in pairs if (fold == self.fold) != self.rest)

    def _folds_of_lines(self) -> Iterator[int]:
        # Corpora can have a rhythm: Multi30k's long and short sentences alternate.
        draws = random.Random(self.seed)
        while True:
            yield from sorted(range(1, self.folds + 1), key=lambda _: draws.random())
