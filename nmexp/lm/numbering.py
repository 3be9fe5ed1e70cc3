"""Turns a text into word ids on disk."""

import logging
import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from nmexp.errors import UserError
from nmexp.lm.budget import Budget
from nmexp.lm.scratch import CHUNK_ROWS, DiskArray, Scratch

log = logging.getLogger("nmexp")

MARKERS = ("<unk>", "<s>", "</s>")
UNKNOWN, START, END = range(len(MARKERS))
PADDING, SKIPPED = -1, -2
RESERVED = {*MARKERS, "<UNK>"}  # KenLM reads both spellings as the unknown word.
# An ARPA file has no quoting, KenLM ends a word at NUL, and UTF-8 has no lone surrogates.
WRITABLE = re.compile(r"[^ \t\n\r\f\v\0\ud800-\udfff]+")


@dataclass(frozen=True)
class NumberedText:
    words: list[str]
    ids: DiskArray
    """Each sentence between markers, padded in front so that every word ends a whole n-gram."""


def number_words(
    sentences: Iterable[Sequence[str]], order: int, scratch: Scratch, budget: Budget
) -> NumberedText:
    numbers, ids, skipped = _Numbers(budget), scratch.array(np.int32), 0
    opening = array("i", [PADDING] * (order - 2) + [START])
    remaining = iter(sentences)
    while chunk := _next_chunk(remaining, numbers, opening):
        usable = np.asarray(chunk)[np.asarray(chunk) != SKIPPED]
        ids.append(usable)
        skipped += len(chunk) - len(usable)
    if skipped:
        log.warning(
            "Skipped %s tokens of the language model's text that are reserved, empty or hold "
            "white space, such as %s.",
            f"{skipped:,}",
            ", ".join([repr(word) for word, number in numbers.items() if number == SKIPPED][:5]),
        )
    if len(numbers.words) == len(MARKERS):
        raise UserError(
            "The text for the language model has no words. "
            "Give target-language text, one sentence on each line."
        )
    return NumberedText(numbers.words, ids)


class _Numbers(dict[str, int]):
    """Ids in the order of first use. A literal "<s>" cannot pass for the marker."""

    def __init__(self, budget: Budget) -> None:
        self.words = [*MARKERS]
        self._budget = budget

    def __missing__(self, word: str) -> int:
        self._budget.charge(word)
        if word in RESERVED or not WRITABLE.fullmatch(word):
            self[word] = SKIPPED
        else:
            self[word] = len(self.words)
            self.words.append(word)
        return self[word]


def _next_chunk(sentences: Iterator[Sequence[str]], numbers: _Numbers, opening: array) -> array:
    chunk, number_of = array("i"), numbers.__getitem__
    for sentence in sentences:
        chunk.extend(opening)
        chunk.extend(map(number_of, sentence))
        chunk.append(END)
        if len(chunk) >= CHUNK_ROWS:
            break
    return chunk
