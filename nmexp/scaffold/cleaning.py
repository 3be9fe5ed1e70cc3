"""Deciding which pairs of a corpus are fit to train on."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nmexp.data.parallel import Block, ParallelTexts
from nmexp.data.slips import REMEDY, survey
from nmexp.data.text import bare_forms
from nmexp.errors import UserError
from nmexp.scaffold.scratch import Hashes, Repeats, Spool

# Beside the corpus's usual ratio. The slack, in bytes, lets "Go!" have a long translation.
MOST_RATIO, RATIO_SLACK = 3.0, 10
MOST_SLIPPED_SHARE, SLIP_MARGIN = 0.1, 5


class Fate(IntEnum):
    TRAIN = 0
    VALIDATION = 1
    TEST = 2
    BLANKS = 3
    SLIPS = 4
    COPIES = 5
    RATIOS = 6
    DUPLICATES = 7
    OVERLAP = 8


Fates = NDArray[np.uint8]


class Facts(NamedTuple):
    """What is known of a block of pairs. Each array has a row for each side."""

    exact: Hashes
    keys: Hashes
    sizes: NDArray[np.int64]

    @classmethod
    def of(cls, block: Block) -> "Facts":
        stripped = [list(map(str.strip, lines)) for lines in block]
        return cls(*(np.array(list(map(each, stripped))) for each in (_hashes, keys_of, _sizes)))


def keys_of(lines: Sequence[str]) -> Hashes:
    return _hashes(bare_forms(lines))


def _hashes(lines: Iterable[str]) -> Hashes:
    return np.fromiter(map(hash, lines), np.int64)


def _sizes(lines: Iterable[str]) -> NDArray[np.int64]:
    return np.fromiter(map(len, map(str.encode, lines)), np.int64)


class CleanedCorpus:
    """A copy of a corpus on disk, with one byte of memory for the fate of each pair."""

    def __init__(self, texts: ParallelTexts, scratch: Path, keep: Collection[Fate]) -> None:
        self.texts, self._scratch, self._keep = texts, scratch, keep
        self._blocks, self._facts = Spool[Block](scratch / "text"), Spool[Facts](scratch / "facts")
        self._log_ratios: list[float] = []
        count, self.slips = survey(texts, [] if Fate.SLIPS in keep else [(0, 1)], self._copied())
        self.fates: Fates = np.zeros(count, np.uint8)
        self._drop_slips()
        self._drop_bad_pairs()

    def facts(self) -> Iterator[tuple[Facts, Fates, Hashes]]:
        """Yield each block's facts, with a view of its fates and with its rows."""
        start = 0
        for facts in self._facts:
            stop = start + facts.keys.shape[1]
            yield facts, self.fates[start:stop], np.arange(start, stop)
            start = stop

    def blocks(self) -> Iterator[tuple[Block, Fates]]:
        return ((block, each[1]) for block, each in zip(self._blocks, self.facts(), strict=True))

    def count(self, fate: Fate) -> int:
        return int(np.count_nonzero(self.fates == fate))

    def distinct_sentences(self) -> int:
        """Count the different sentences that are kept, on the side that has fewer."""
        sides = [Repeats(self._scratch / name) for name in ("sources", "targets")]
        for facts, fates, rows in self.facts():
            for side, keys in zip(sides, facts.keys, strict=True):
                side.add(keys[fates == Fate.TRAIN], rows[fates == Fate.TRAIN])
        return self.count(Fate.TRAIN) - max(sum(map(len, side.rows())) for side in sides)

    def _copied(self) -> Iterator[Block]:
        for block in self.texts.blocks():
            self._blocks.append(block)
            self._facts.append(facts := Facts.of(block))
            source, target = facts.sizes[:, facts.sizes.all(axis=0)]
            if len(source):
                self._log_ratios.append(np.median(np.log(target / source)))
            yield block

    def _drop_slips(self) -> None:
        if sum(slip.rows for slip in self.slips) > MOST_SLIPPED_SHARE * len(self.fates):
            longest = max(self.slips, key=lambda slip: slip.rows)
            shown = dict.fromkeys([self.slips[0], longest])
            raise UserError(
                f"{' '.join(each.described(self.texts) for each in shown)} That is too much to "
                f"drop. {REMEDY} If the lines are not meant to translate each other, add "
                "--keep slips."
            )
        for slip in self.slips:
            self.fates[max(slip.start - SLIP_MARGIN, 0) : slip.stop + SLIP_MARGIN] = Fate.SLIPS

    def _drop_bad_pairs(self) -> None:
        pairs = Repeats(self._scratch / "pairs")
        scale = np.exp(np.median(self._log_ratios or [0]) / 2)
        for facts, fates, rows in self.facts():
            sizes = facts.sizes * [[scale], [1 / scale]] + RATIO_SLACK
            for fate, is_so in (
                (Fate.BLANKS, ~facts.sizes.all(axis=0)),
                (Fate.COPIES, facts.exact[0] == facts.exact[1]),
                (Fate.RATIOS, sizes.max(axis=0) > MOST_RATIO * sizes.min(axis=0)),
            ):
                if fate not in self._keep:
                    fates[is_so & (fates == Fate.TRAIN)] = fate
            # The odd factor tells a pair from its reverse.
            both, kept = facts.exact[0] * 1_000_003 + facts.exact[1], fates == Fate.TRAIN
            pairs.add(both[kept], rows[kept])
        for rows in () if Fate.DUPLICATES in self._keep else pairs.rows():
            self.fates[rows] = Fate.DUPLICATES
