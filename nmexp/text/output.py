"""A translation as a list of words and punctuation marks, which can be edited."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import regex

from nmexp.scripts import LETTER
from nmexp.text.units import Address, Range, Slot, touch

_PIECE = regex.compile(rf"[{LETTER}\d\u200c\u200d]++|\S\p{{M}}*+", regex.V1)


@dataclass(eq=False, slots=True)
class Piece:
    text: str
    gap: str  # the white space before it
    range: Range = (0, 0)  # where it stood in the model's own text
    slot: Slot | None = None  # the slot that it satisfies
    is_carried: bool = False  # whether the layer wrote it, and not the model
    before: str = ""  # marks
    after: str = ""

    @property
    def is_word(self) -> bool:
        return self.slot is not None or self.text[:1].isalnum()


def pieces_of(text: str, whole: Iterable[tuple[Range, Slot | None]]) -> list[Piece]:
    """Cut a text into pieces. Each of the ranges in `whole` becomes one piece."""
    pieces: list[Piece] = []
    position = 0

    def add(start: int, end: int, slot: Slot | None = None) -> None:
        nonlocal position
        pieces.append(Piece(text[start:end], text[position:start], (start, end), slot))
        position = end

    for (start, end), slot in [*sorted(whole, key=lambda each: each[0]), ((len(text), 0), None)]:
        for found in _PIECE.finditer(text, position, start):
            add(*found.span())
        if position <= start < end:
            add(start, end, slot)
    return pieces


def words_of(pieces: Sequence[Piece]) -> Iterator[Range]:
    """Yield the runs of pieces that make one word each, such as "T", "-" and "Shirt"."""
    at = 0
    while at < len(pieces):
        start, at = at, at + 1
        if not pieces[start].is_word:
            continue
        while at < len(pieces) and not pieces[at].gap:
            left, middle, right = pieces[at - 1], pieces[at], pieces[at + 1 : at + 2]
            if touch(left.text, middle.text):
                at += 1
            elif middle.text in "-'’" and right and right[0].is_word and not right[0].gap:
                at += 2
            else:
                break
        yield start, at


def separate(pieces: list[Piece]) -> None:
    """Keep a piece that the layer wrote from running into the words beside it."""
    for at in reversed(range(1, len(pieces))):
        hyphen, after = pieces[at], pieces[at + 1 : at + 2]
        glued = [pieces[at - 1]] * (not hyphen.gap) + [each for each in after if not each.gap]
        if hyphen.text == "-" and any(isinstance(each.slot, Address) for each in glued):
            for each in after:
                each.gap = " " * each.is_word
            del pieces[at]
    for left, right in pairwise(pieces):
        is_ending = right.range[0] == left.range[1] > 0 and left.slot and not right.slot
        is_edited = left.is_carried or right.is_carried
        if is_edited and not right.gap and not is_ending and touch(left.text, right.text):
            right.gap = " "
    if pieces:
        pieces[0].gap = ""


class TokenPlaces:
    """Which of a translation's tokens spell which of its pieces."""

    def __init__(self, ends: Sequence[int]) -> None:
        """`ends` holds the length of the text up to and including each token."""
        self._ends = np.array(ends, int)
        self._starts = np.concatenate([[0], self._ends[:-1]])

    def of(self, pieces: Sequence[Piece]) -> np.ndarray:
        """Return a mask over the tokens."""
        mask = np.zeros(len(self._ends), bool)
        for start, end in (piece.range for piece in pieces):
            mask |= (self._starts < end) & (self._ends > start)
        return mask
