"""Sentences as the words that systems vote on, and as plain text again."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self
from unicodedata import normalize

import regex

from nmexp.scripts import UNSPACED

ORDERS = 4
Words = tuple[str, ...]

_LETTERS = rf"[\w--[{UNSPACED}]]+"
_WORD = regex.compile(rf"(?V1)(\s*)({_LETTERS}(?:[-'’.,]{_LETTERS})*|\X)")


@dataclass(frozen=True)
class Sentence:
    """A word is a run of letters, or any other character. So unspaced scripts need no tool."""

    text: str
    words: Words
    spaces: Words = ()  # before each word

    @classmethod
    def of(cls, text: str) -> Self:
        found = _WORD.findall(normalize("NFC", text).strip())
        return cls(text, tuple(word for _, word in found), tuple(space for space, _ in found))

    @cached_property
    def grams(self) -> list[set[tuple[object, ...]]]:
        """By order. Repeats are numbered, so that an intersection counts as BLEU does."""
        by_order = []
        for order in range(1, ORDERS + 1):
            listed = list(zip(*(self.words[start:] for start in range(order)), strict=False))
            grams: set[tuple[object, ...]] = set(listed)
            if len(grams) < len(listed):
                grams |= {(g, n) for g, count in Counter(listed).items() for n in range(1, count)}
            by_order.append(grams)
        return by_order

    def matches(self, others: Sequence[set[tuple[object, ...]]]) -> list[int]:
        return [len(own & other) for own, other in zip(self.grams, others, strict=True)]


def _is_word(token: str) -> bool:
    return bool(regex.match(_LETTERS, token, regex.V1))


class Spacing:
    """Joins words as the systems did. Of two that disagree, the first is followed."""

    def __init__(self, sentences: Sequence[Sentence]) -> None:
        self._between: dict[tuple[str, str], str] = {}
        for each in reversed(sentences):
            self._between.update(zip(pairwise(each.words), each.spaces[1:], strict=True))
        self._has_spaces = any(self._between.values())
        self._after, self._before = ({p[at]: s for p, s in self._between.items()} for at in (0, 1))

    def joined(self, words: Words) -> str:
        return "".join([*words[:1], *(self._space(*pair) + pair[1] for pair in pairwise(words))])

    def _space(self, left: str, right: str) -> str:
        if (known := self._between.get((left, right))) is not None:
            return known
        # A mark clings as it did elsewhere, though a stop never to the word after it.
        if not _is_word(right) and self._before.get(right) == "":
            return ""
        if not _is_word(left) and left not in ".,!?;:" and self._after.get(left) == "":
            return ""
        return " " if self._has_spaces or (left + right).isascii() else ""
