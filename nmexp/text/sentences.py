"""Finding where sentences end."""

import unicodedata
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

import regex
from sentencex import segment

from nmexp.text.alphabet import Alphabet
from nmexp.text.style import Style
from nmexp.text.units import Mark, Role, Unit

CONTEXT = 6  # units on each side of a full stop that the library gets to see
FEWEST_RUN_ON_WORDS = 4
_TERMINAL = regex.compile(r"[\p{Sentence_Terminal}…]")
_CLAUSE_END = regex.compile(r"\p{Terminal_Punctuation}")
_ORDINAL_DOT = frozenset("bs cs da de et fi hr hu is lv nb nn no pl sk sl sr tr".split())
"""The languages in which "3." means "third"."""
_NAMING = frozenset(
    "letter vitamin plan class type grade size section group straight called named titled entitled "
    "labeled labelled marked says saying said reads reading word words".split()
)
"""The English words after which a capital begins a label or a title, and not a sentence."""
_BEFORE_A_NAME = frozenset("Mr Mrs Ms Dr Prof Sen Rep Gov Gen Rev Mt vs v g e".split())


class Splitter:
    def __init__(
        self, alphabet: Alphabet, language: str | None, style: Style, longest: int
    ) -> None:
        """No piece has more than `longest` tokens."""
        self._alphabet, self._language, self._longest = alphabet, language, longest
        self._keeps_paragraphs, self._openers = style.has_paragraphs, frozenset(style.openers)

    def fits(self, line: str) -> bool:
        return len(line) < self._longest or self._alphabet.count(line) <= self._longest

    def may_run_on(self, line: str) -> bool:
        return not self._openers.isdisjoint(line.split(" ")[1:])

    def starts_item(self, word: str) -> bool:
        """Return whether "3." before this word numbers an item, and is not as in "3. Mai"."""
        is_unambiguous = (
            word[0].islower() or self._language is not None and self._language not in _ORDINAL_DOT
        )
        return is_unambiguous or self._is_capitalised_by_position(word)

    def split(self, units: list[Unit]) -> tuple[list[list[Unit]], bool]:
        """Return the pieces to translate, and whether a sentence had to be cut for its length."""
        ends = [*self._boundaries(units), len(units)]
        cuts = [0, len(units)] if self._keeps_paragraphs else [0, *ends]
        known, points = set(ends), [0]
        for start, end in pairwise(cuts):
            points += self._within_limit(units, start, end, known)
        return [units[start:end] for start, end in pairwise(points)], not known >= {*points[1:]}

    def _within_limit(
        self, units: Sequence[Unit], start: int, end: int, sentence_ends: set[int]
    ) -> Iterator[int]:
        """Cut after a sentence if possible, else after a clause, else before a word."""
        if 2 * (units[end - 1].end - units[start].start) >= self._longest:
            sizes = [0, *accumulate(map(self._size, units[start:end]))]
            first = 0
            for at in range(1, end - start):
                while sizes[at + 1] - sizes[first] > self._longest and at > first:
                    first = max(
                        range(at, first, -1),
                        key=lambda cut, half=(first + at) / 2: (  # type: ignore[misc]
                            start + cut in sentence_ends,
                            cut > half and bool(_CLAUSE_END.match(units[start + cut - 1].text)),
                            bool(units[start + cut].gap),
                        ),
                    )
                    yield start + first
        yield end

    def _size(self, unit: Unit) -> int:
        if isinstance(unit, Mark):
            return 0
        if not unit.text:
            return 2
        pieces = self._alphabet.pieces(unit.text)
        # On its own, a unit begins with a space, which may be a token.
        return len(pieces) - (not unit.gap and len(pieces) > 1 and len(unit.text) == 1)

    def _boundaries(self, units: Sequence[Unit]) -> Iterator[int]:
        start = at = 0
        while at < len(units):
            stop, at = at, at + 1
            if units[stop].is_word or not _TERMINAL.match(units[stop].text):
                if self._runs_on(units, start, stop):
                    yield (start := stop)
                continue
            while at < len(units) and _trails(units[at]):
                at += 1
            following = next((u for u in units[at : at + CONTEXT] if u.is_word), None)
            if following and self._ends(units, start, stop, at, following):
                yield (start := at)

    def _ends(
        self, units: Sequence[Unit], start: int, stop: int, next_start: int, following: Unit
    ) -> bool:
        """Return whether the punctuation at `stop` ends the sentence that began at `start`."""
        line_end, word = units[next_start - 1].end, following.text or "Name"
        before = [u for u in units[max(start, stop - CONTEXT) : stop] if not isinstance(u, Mark)]
        is_full_width = unicodedata.east_asian_width(units[stop].text[0]) in "WF"
        # Without a space, "a.B" may be a name, but a tag or an exclamation mark leaves no doubt.
        is_clear = next_start > stop + 1 or units[stop].text in "!?" or word in self._openers
        is_apart = units[next_start].start > line_end or (is_clear and word[0].isupper())
        if not before or not (is_apart or is_full_width):
            return False
        if units[next_start - 1].text in ",;:":
            return False
        if word[0].islower():  # Unless the writer uses no capitals, the sentence goes on.
            opening = next((u for u in units[start : start + CONTEXT] if u.is_word), following)
            if not opening.text[:1].islower():
                return False
        last = before[-1].text
        if units[stop].text == ".":
            if last.isdecimal() and len(last) <= 3:
                return self.starts_item(word) and not word.isdecimal()
            is_plain = len(last) > 2 and last.islower() and self._alphabet.is_one_piece(last)
            if word in self._openers and last not in _BEFORE_A_NAME:
                return True
            if word[0].isdecimal() and len(last) < 5 and not is_plain:  # as in "est. 1951"
                return False
        left = _as_text([*before, units[stop]]) + " "
        whole = left + f"{word} a"
        # The German rules know more abbreviations, but never cut before a small letter.
        unknown = ["en"] if word[0].islower() else ["en", "de"]
        return all(
            len(left) in accumulate(map(len, segment(language, whole)))
            for language in ([self._language] if self._language else unknown)
        )

    def _runs_on(self, units: Sequence[Unit], start: int, at: int) -> bool:
        """Return whether a sentence begins here although the last one has no full stop."""
        unit, rest = units[at], len(units) - at
        if unit.text not in self._openers or min(at - start, rest) < FEWEST_RUN_ON_WORDS:
            return False
        before, after = units[at - 1].text, units[at + 1].text
        return bool(
            unit.gap
            and all(each.isalpha() and each.islower() for each in (before, after))
            and self._openers.isdisjoint([before.capitalize()])
            and before not in _NAMING
            and (len(unit.text) > 1 or len(after) > 2)
        )

    def _is_capitalised_by_position(self, word: str) -> bool:
        return word in self._openers or (
            word[:1].isupper() and self._alphabet.is_one_piece(word.lower())
        )


def _trails(unit: Unit) -> bool:
    """Return whether this unit, after a full stop, still belongs to the sentence that ended."""
    if isinstance(unit, Mark):
        return unit.role is Role.CLOSES or not (unit.gap or unit.name or unit.text in "「『（《")
    is_opening = unicodedata.category(unit.text[:1] or "a") == "Ps"
    return not (unit.is_word or is_opening) and (not unit.gap or unit.text in ".!?»”")


def _as_text(units: Sequence[Unit]) -> str:
    """Return the units without quotation marks, within which the library would never cut."""
    texts = (
        unit.gap + (unit.text or "Name")
        for unit in units
        if unit.is_word or unit.text == "." or _TERMINAL.match(unit.text) or unit.text == "-"
    )
    return "".join(texts).lstrip()
