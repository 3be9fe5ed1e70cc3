"""Writes a smoothed model as an ARPA file."""

import gzip
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from nmexp.errors import UserError
from nmexp.files import written_aside
from nmexp.lm.arpa_lines import format_lines
from nmexp.lm.counting import Counts, Ngrams, Rows
from nmexp.lm.smoothing import Weights

LINES_AT_ONCE = 1 << 16
GZIP_LEVEL = 1  # Higher levels take longer than the whole estimate.


def write_arpa(path: Path, counts: Counts, weights: Sequence[Weights]) -> None:
    """Write whole or not at all; a name that ends in .gz is compressed."""
    try:
        # Appending, since a redirected /dev/stdout must not be truncated.
        with written_aside(path) as aside, aside.open("ab") as file:
            if path.suffix == ".gz":
                # No name or time in the header, so that equal models are equal files.
                with gzip.GzipFile("", "wb", GZIP_LEVEL, file, mtime=0) as packed:
                    packed.writelines(_blocks(counts, weights))
            else:
                file.writelines(_blocks(counts, weights))
    except OSError as error:
        raise UserError(f"{path}: cannot be written: {error.strerror}.") from None


def _blocks(counts: Counts, weights: Sequence[Weights]) -> Iterator[bytes]:
    spellings = [word.encode() for word in counts.words]
    letters = bytearray().join(spellings)
    starts = np.cumsum([0, *map(len, spellings)], dtype=np.int64)

    yield b"\\data\\\n"
    for order, smoothed in enumerate(weights, 1):
        yield b"ngram %d=%d\n" % (order, np.count_nonzero(smoothed.kept))
    for order, smoothed in enumerate(weights, 1):
        yield b"\n\\%d-grams:\n" % order
        kept = np.flatnonzero(smoothed.kept)
        for first in range(0, len(kept), LINES_AT_ONCE):
            rows = kept[first : first + LINES_AT_ONCE]
            yield format_lines(
                np.log10(smoothed.probability[rows]),
                _word_ids(counts.orders[:order], rows),
                None if smoothed.backoff is None else np.log10(smoothed.backoff[rows]),
                letters,
                starts,
            )
    yield b"\n\\end\\\n"


def _word_ids(orders: Sequence[Ngrams], rows: NDArray[np.integer]) -> Rows:
    """The words of some rows of the last order, found by following their contexts down."""
    columns = []
    for ngrams in reversed(orders):
        columns.append(ngrams.word[rows])
        rows = ngrams.context[rows]
    return np.stack(columns[::-1], axis=1)
