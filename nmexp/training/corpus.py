"""The order of the training pairs, which depends only on the seed and the epoch.

An epoch shuffles the corpus's blocks, and reads them a window at a time. Each window is shuffled,
sorted by length and cut into batches, which are shuffled again.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice, takewhile
from typing import NamedTuple

import numpy as np

from nmexp.data.batching import BatchingScheme, Indices
from nmexp.data.sequences import PADDING, Ids, Sequences
from nmexp.training.mixture import Mixture

WINDOW_BLOCKS = 1024
# Each is a half or a third longer than the last.
FEW_LENGTHS = np.array([8, *(base << shift for shift in range(40) for base in (16, 24))])

Batch = dict[str, Ids]
"""Padded ids, under the name of the part that reads them."""


def token_count(batches: Sequence[Batch], part: str) -> int:
    return sum(int(np.count_nonzero(batch[part] != PADDING)) for batch in batches)


def split_batch(batch: Batch, shards: int) -> list[Batch]:
    """Batches of nearly equal size. If there are too few rows, some hold only padding."""
    return [
        {
            part: ids[first::shards] if first < len(ids) else np.full_like(ids[:1], PADDING)
            for part, ids in batch.items()
        }
        for first in range(shards)
    ]


class Position(NamedTuple):
    """Where the next batch is."""

    epoch: int = 1
    window: int = 0
    batch: int = 0


class Task(NamedTuple):
    """Datasets that go to the same trainers. No batch mixes two tasks."""

    files: Sequence[int]
    parts: Sequence[str]  # one for each side of the files; the first is the source
    counted: Sequence[str]  # the parts whose lengths limit a batch


class _Rows(NamedTuple):
    task: int
    sides: list[Sequences]
    rows: Indices


class Update(NamedTuple):
    batches: list[Batch]
    tasks: list[int]  # of each batch
    following: Position


@dataclass(frozen=True)
class Corpus:
    pairs: Mixture
    tasks: Sequence[Task]
    scheme: BatchingScheme
    seed: int | None  # None keeps the data's order
    few_shapes: bool = False  # for XLA, which compiles each shape anew

    def __len__(self) -> int:
        """The pairs of an epoch."""
        return self.pairs.rows_per_epoch

    def batches_per_epoch(self) -> int:
        """From the first window; the others differ by a few batches."""
        batches = self._window(1, 0, self._windows(1)[0])
        return round(len(batches) * len(self) / sum(len(each.rows) for each in batches))

    def updates(self, size: int, epochs: int | None, start: Position) -> Iterator[Update]:
        """Each has `size` batches, except perhaps the last."""
        batches = takewhile(
            lambda each: epochs is None or each[1].epoch <= epochs, self._from(start)
        )
        while group := list(islice(batches, size)):
            cut = [each for each, _ in group]
            yield Update(list(map(self._batch, cut)), [each.task for each in cut], group[-1][1])

    def _from(self, start: Position) -> Iterator[tuple[_Rows, Position]]:
        for epoch in count(start.epoch):
            for window, blocks in islice(enumerate(self._windows(epoch)), start.window, None):
                batches = self._window(epoch, window, blocks)
                for done, rows in islice(enumerate(batches, 1), start.batch, None):
                    yield rows, Position(epoch, window, done)
                start = Position()

    def _random(self, *key: int) -> "np.random.Generator | None":
        return None if self.seed is None else np.random.default_rng([self.seed, *key])

    def _windows(self, epoch: int) -> list[Indices]:
        blocks, random = self.pairs.blocks_of(epoch), self._random(epoch)
        order = blocks if random is None else random.permutation(blocks)
        return np.array_split(order, -(-len(blocks) // WINDOW_BLOCKS))

    def _window(self, epoch: int, window: int, blocks: Indices) -> list[_Rows]:
        random, batches = self._random(epoch, window + 1), []
        for index, (files, parts, counted) in enumerate(self.tasks):
            if sides := self.pairs.read(blocks, files):
                source, *others = (self._padded(side.lengths) for side in sides)
                own = [
                    each for part, each in zip(parts[1:], others, strict=True) if part in counted
                ]
                longest = np.max([np.zeros_like(source), *own], axis=0)
                cut = self.scheme.epoch(source, longest, random)
                batches += [_Rows(index, sides, rows) for rows in cut]
        if random is None or len(self.tasks) == 1:
            return batches
        return [batches[at] for at in random.permutation(len(batches))]

    def _padded(self, lengths: Indices) -> Indices:
        return FEW_LENGTHS[np.searchsorted(FEW_LENGTHS, lengths)] if self.few_shapes else lengths

    def _batch(self, cut: _Rows) -> Batch:
        (_, parts, counted), rows = self.tasks[cut.task], cut.rows
        batch = {p: side.select(rows).padded() for p, side in zip(parts, cut.sides, strict=True)}
        if not self.few_shapes:
            return batch
        widths = {part: int(self._padded(np.array(ids.shape[1]))) for part, ids in batch.items()}
        longest = max(widths[part] for part in (parts[0], *counted))
        spare = max(self.scheme.capacity(longest) - len(rows), 0)
        return {
            part: np.pad(
                ids, [(0, spare), (0, widths[part] - ids.shape[1])], constant_values=PADDING
            )
            for part, ids in batch.items()
        }
