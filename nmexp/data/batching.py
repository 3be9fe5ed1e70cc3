"""Cutting sentences into batches of similar length."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from nmexp.errors import require
from nmexp.keys import NoEffect
from nmexp.ranges import PositiveInt

Indices = NDArray[np.intp]


@dataclass(kw_only=True, frozen=True)
class BatchingScheme:
    """Batches of `batch_size` sentences, or tokens, or of a size for each range of lengths.

    Tokens are counted with padding, in the longest series that is not ignored.
    """

    batch_size: PositiveInt | None = None
    token_level_batching: bool = False
    bucket_boundaries: Sequence[PositiveInt] | None = None
    bucket_batch_sizes: Sequence[PositiveInt] | None = None
    ignore_series: Sequence[str] | None = None
    bucketing_ignore_series: Sequence[str] | None = None  # Its older name.
    batch_bucket_span: NoEffect[PositiveInt | None] = None
    use_leftover_buckets: NoEffect[bool] = True
    drop_remainder: NoEffect[bool] = False

    def __post_init__(self) -> None:
        sizes, bounds = self.bucket_batch_sizes, list(self.bucket_boundaries or ())
        require(
            (
                "batch_size",
                (self.batch_size is None) != (sizes is None),
                "give either batch_size or bucket_batch_sizes.",
            ),
            (
                "bucket_batch_sizes",
                len(sizes or [1]) == len(bounds) + 1,
                f"{len(bounds)} boundaries need {len(bounds) + 1} sizes.",
            ),
            ("bucket_boundaries", bounds == sorted(bounds), "must be in ascending order."),
        )

    def counts(self, series: str) -> bool:
        return series not in (self.ignore_series or self.bucketing_ignore_series or ())

    def times(self, factor: int) -> "BatchingScheme":
        if self.batch_size is not None:
            return replace(self, batch_size=self.batch_size * factor)
        return replace(self, bucket_batch_sizes=[n * factor for n in self.bucket_batch_sizes or ()])

    def capacity(self, length: int) -> int:
        """How many sentences a batch holds if its longest has this length."""
        if self.batch_size is None:
            assert self.bucket_batch_sizes is not None
            return self.bucket_batch_sizes[bisect_left(self.bucket_boundaries or (), length)]
        return self.batch_size // max(length, 1) if self.token_level_batching else self.batch_size

    def cut(self, order: Indices, lengths: Indices) -> list[Indices]:
        """Consecutive batches of `order`. A sentence too long for any batch goes alone."""
        starts, start, longest, capacity = [], 0, -1, 0
        for position, length in enumerate(lengths[order].tolist()):
            if length > longest:
                longest, capacity = length, self.capacity(length)
            if position - start >= max(capacity, 1):
                start, longest, capacity = position, length, self.capacity(length)
                starts.append(start)
        return np.split(order, starts) if len(order) else []

    def epoch(
        self, source_lengths: Indices, other_lengths: Indices, random: "np.random.Generator | None"
    ) -> list[Indices]:
        """One pass over the data, shuffled if a generator is given.

        `other_lengths` are those of the longest other series that counts, or zero.
        """
        count = len(source_lengths)
        order = np.arange(count) if random is None else random.permutation(count)
        # Sorting by the source, which sets the number of frames, leaves it almost no padding.
        order = order[np.lexsort((other_lengths[order], source_lengths[order]))]
        batches = self.cut(order, np.maximum(source_lengths, other_lengths))
        if random is None:
            return sorted(batches, key=np.min)
        return [batches[index] for index in random.permutation(len(batches))]
