"""Temporary files that keep the memory of `nmexp init` from growing with the corpus."""

import pickle
from collections.abc import Iterator
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

BUCKETS = 64

Item = TypeVar("Item")
Hashes = NDArray[np.int64]


class Spool(Generic[Item]):
    """A list on disk."""

    def __init__(self, path: Path) -> None:
        self._path, self._count = path, 0
        path.touch()

    def append(self, item: Item) -> None:
        with self._path.open("ab") as file:
            pickle.dump(item, file, pickle.HIGHEST_PROTOCOL)
        self._count += 1

    def __iter__(self) -> Iterator[Item]:
        with self._path.open("rb") as file:
            for _ in range(self._count):
                yield pickle.load(file)


class Repeats:
    """Finds the rows whose hash an earlier row has. Equal hashes go to the same small file."""

    def __init__(self, stem: Path) -> None:
        self._buckets = [Spool[Hashes](stem.with_suffix(f".{at}")) for at in range(BUCKETS)]
        self._waiting: list[Hashes] = []

    def add(self, hashes: Hashes, rows: Hashes) -> None:
        self._waiting.append(np.stack([hashes, rows]))
        if len(self._waiting) == BUCKETS:
            self._flush()

    def rows(self) -> Iterator[Hashes]:
        self._flush()
        for bucket in self._buckets:
            if parts := list(bucket):
                hashes, rows = np.hstack(parts)
                yield np.delete(rows, np.unique(hashes, return_index=True)[1])

    def _flush(self) -> None:
        if self._waiting:
            entries, self._waiting = np.hstack(self._waiting), []
            places = entries[0] % BUCKETS
            for at, bucket in enumerate(self._buckets):
                bucket.append(entries[:, places == at])
