"""Counts every n-gram of a text, in memory."""

import logging
import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
from numpy.typing import NDArray

from nmexp.errors import UserError

log = logging.getLogger("nmexp")

MARKERS = ("<unk>", "<s>", "</s>")
UNKNOWN, START, END = range(len(MARKERS))
RESERVED = {*MARKERS, "<UNK>"}  # KenLM reads both spellings as the unknown word.
# An ARPA file has no quoting, KenLM ends a word at NUL, and UTF-8 has no lone surrogates.
WRITABLE = re.compile(r"[^ \t\n\r\f\v\0\ud800-\udfff]+")

Rows = NDArray[np.int32]


@dataclass(frozen=True)
class Ngrams:
    """The distinct n-grams of one order, a row each. A unigram's row is its word's id.

    `context` and `suffix` are rows of the order below: the n-gram without its last word, and
    without its first. Below unigrams there is one row, the empty n-gram.
    """

    context: Rows
    suffix: Rows
    word: Rows
    count: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.word)


@dataclass(frozen=True)
class Counts:
    words: list[str]
    orders: list[Ngrams]
    """Unigrams first."""


def count_ngrams(sentences: Iterable[Sequence[str]], order: int) -> Counts:
    words, text = _drop_unusable(*_number_words(sentences))
    if len(words) == len(MARKERS):
        raise UserError(
            "The text for the language model has no words. "
            "Give target-language text, one sentence on each line."
        )
    size = len(words)
    empty = np.zeros(size, np.int32)
    orders = [Ngrams(empty, empty, np.arange(size, dtype=np.int32), np.bincount(text))]

    # Each occurrence of an n-gram grows by the next word, so that one integer names the result.
    ends = np.arange(len(text))
    rows: NDArray[np.integer] = text
    for _ in range(1, order):
        grows = np.flatnonzero(text[ends] != END)
        # Occurrences are in the text's order, so the next one is this one moved by a word.
        ends, contexts, suffixes = ends[grows] + 1, rows[grows], rows[grows + 1]
        keys, rows, counts = np.unique(
            contexts.astype(np.int64) * size + text[ends], return_inverse=True, return_counts=True
        )
        suffix = np.empty(len(keys), np.int32)
        suffix[rows] = suffixes
        context, word = np.divmod(keys, size)
        orders.append(Ngrams(context.astype(np.int32), suffix, word.astype(np.int32), counts))
    return Counts(words, orders)


def _number_words(sentences: Iterable[Sequence[str]]) -> tuple[list[str], Rows]:
    """The words by id, and the text as ids with markers around each sentence."""
    # A literal "<s>" gets an id of its own, and so cannot pass for the marker.
    ids: dict[str, int] = defaultdict(count(len(MARKERS)).__next__)
    text = array("i")
    for sentence in sentences:
        text.append(START)
        text.extend(map(ids.__getitem__, sentence))
        text.append(END)
    return [*MARKERS, *ids], np.asarray(text, np.int32)


def _drop_unusable(words: list[str], text: Rows) -> tuple[list[str], Rows]:
    usable = np.array([word not in RESERVED and bool(WRITABLE.fullmatch(word)) for word in words])
    usable[: len(MARKERS)] = True
    if usable.all():
        return words, text
    kept = text[usable[text]]
    log.warning(
        "Skipped %s tokens of the language model's text that are reserved, empty or hold "
        "white space, such as %s.",
        f"{len(text) - len(kept):,}",
        ", ".join(repr(words[index]) for index in np.flatnonzero(~usable)[:5]),
    )
    new_ids = np.cumsum(usable, dtype=np.int32) - 1
    return [words[index] for index in np.flatnonzero(usable)], new_ids[kept]
