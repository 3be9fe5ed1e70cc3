"""Several training sets as one, each as often as its weight says."""

from collections.abc import Collection, Sequence

import numpy as np

from nmexp.data.batching import Indices
from nmexp.data.block_file import BlockFile
from nmexp.data.sequences import Sequences


class Mixture:
    """Numbers the blocks of all the files in a row."""

    def __init__(self, files: Sequence[BlockFile], weights: Sequence[float]) -> None:
        self._files, self._weights = files, weights
        self._firsts = np.cumsum([0, *(len(file.rows) for file in files)])
        self.rows_per_epoch = round(np.dot([sum(file.rows) for file in files], weights))

    def blocks_of(self, epoch: int) -> Indices:
        """With a weight of 1/3, three epochs hold each block once. Epochs count from 1."""
        taken = []
        for first, file, weight in zip(self._firsts, self._files, self._weights, strict=False):
            count = len(file.rows)
            places = np.arange(*(round(done * weight * count) for done in (epoch - 1, epoch)))
            # Corpora are often sorted by origin, so a share is not one stretch of the file.
            taken.append(first + np.random.default_rng(0).permutation(count)[places % count])
        return np.sort(np.concatenate(taken))

    def read(self, blocks: Indices, files: Collection[int]) -> list[Sequences]:
        """The sides of those `blocks` that lie in `files`; none if there are no such blocks."""
        blocks = np.sort(blocks)
        by_file = np.split(blocks, np.searchsorted(blocks, self._firsts[1:-1]))
        parts = [
            file.read((own - first).tolist())
            for at, (file, first, own) in enumerate(
                zip(self._files, self._firsts, by_file, strict=False)
            )
            if len(own) and at in files
        ]
        return [Sequences.joined(side) for side in zip(*parts, strict=True)]
