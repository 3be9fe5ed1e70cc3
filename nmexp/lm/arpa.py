"""Writes a smoothed model as an ARPA file."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from nmexp.compression import appending
from nmexp.errors import UserError
from nmexp.files import written_aside
from nmexp.lm.arpa_lines import format_lines
from nmexp.lm.scratch import DISK_FULL, weighted_spans
from nmexp.lm.smoothing import SmoothedOrder

LETTERS_AT_ONCE = 1 << 22


def write_arpa(path: Path, words: Sequence[str], orders: Sequence[SmoothedOrder]) -> None:
    """Write whole or not at all; a name that ends in .gz, .xz or the like is compressed."""
    try:
        # Appending, since a redirected /dev/stdout must not be truncated.
        with written_aside(path) as aside, appending(aside, path) as file:
            file.writelines(_blocks(words, orders))
    except OSError as error:
        remedy = " Free some space, or prune the model." * (error.errno in DISK_FULL)
        raise UserError(f"{path}: cannot be written: {error.strerror}.{remedy}") from None


def _blocks(words: Sequence[str], orders: Sequence[SmoothedOrder]) -> Iterator[bytes]:
    letters = bytearray("".join(words), "utf-8")
    lengths = np.fromiter((len(word.encode()) for word in words), np.int64)
    starts = np.concatenate([[0], np.cumsum(lengths)])

    yield b"\\data\\\n"
    for order, smoothed in enumerate(orders, 1):
        yield b"ngram %d=%d\n" % (order, smoothed.size)
    for order, smoothed in enumerate(orders, 1):
        yield b"\n\\%d-grams:\n" % order
        for ids, probability, backoff in smoothed.entries():
            line_letters = np.sum([lengths[column] for column in ids.T], axis=0)
            for lines in weighted_spans(line_letters, LETTERS_AT_ONCE):
                yield format_lines(
                    np.log10(probability[lines]),
                    ids[lines],
                    None if backoff is None else np.log10(backoff[lines]),
                    letters,
                    starts,
                )
    yield b"\n\\end\\\n"
