"""Counting the test sentences that a model or its language model has seen.

A run keeps a hash of every line that it learnt from, so it can tell without its data.
"""

from array import array
from collections.abc import Iterable, Sequence
from contextlib import suppress
from hashlib import blake2b
from itertools import islice
from pathlib import Path

import numpy as np

from nmexp.data.text import Text, bare_forms
from nmexp.data.workspace import Workspace
from nmexp.errors import UserError
from nmexp.experiment.main import Main
from nmexp.records import Overlap

KIND = "seen.npy"


def hashes_of(lines: Iterable[str]) -> np.ndarray:
    """Lines that differ only in case or spacing get the same hash, and blank ones get 0."""
    hashes, remaining = array("Q"), iter(lines)
    while block := list(islice(remaining, 10_000)):
        keys = (form.encode(errors="replace") for form in bare_forms(block))
        hashes.frombytes(
            b"".join(blake2b(k, digest_size=8).digest() if k else bytes(8) for k in keys)
        )
    return np.asarray(hashes, np.uint64)


def remember(text: Text, workspace: Workspace) -> Path:
    def make(path: Path) -> None:
        hashes = hashes_of(text.lines())
        hashes.sort()
        with path.open("wb") as stream:
            np.save(stream, hashes)

    return workspace.kept.get(KIND, None, [text], make)


def training_texts(main: Main) -> list[Text]:
    return [text for dataset in main.training_sets for text in dataset.texts.values()]


def count_overlap(
    main: Main, series: str, sides: Sequence[Sequence[str]], workspace: Workspace
) -> Overlap:
    """Count the lines of which any side was seen by what wrote `series`."""
    wanted = np.array(list(map(hashes_of, sides)))

    def count(texts: Sequence[Text]) -> int | None:
        is_seen = np.zeros(wanted.shape, bool)
        for text in texts:
            if (path := _hashes_file(text, workspace)) is None:
                return None
            if len(known := np.load(path, mmap_mode="r")):
                places = np.minimum(np.searchsorted(known, wanted), len(known) - 1)
                is_seen |= (known[places] == wanted) & (wanted != 0)
        return int(is_seen.any(axis=0).sum()) if texts else None

    writing = [each for each in main.runners if series in each.lines_written] or main.runners
    others = [text for runner in writing for text in runner.texts_learnt_from()]
    return Overlap(len(sides[0]), count(training_texts(main)), count(others))


def _hashes_file(text: Text, workspace: Workspace) -> Path | None:
    """A text that a teacher would first have to write is not worth the count."""
    if text.existing():
        with suppress(UserError):  # The run is read-only.
            return remember(text, workspace)
    return workspace.derived.find(KIND, None, [text])
