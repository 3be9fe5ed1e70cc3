"""Giving text in capitals, or in title case, the case that the model was trained on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import regex

from nmexp.text.alphabet import Alphabet
from nmexp.text.units import Range, Slot, Unit

MINOR_WORDS = frozenset("a an the and but or of on in at to for by with from as into".split())
"""The words that English title case leaves in lower case."""
LETTERS_PER_PIECE = 3  # A word that takes more pieces than this allows is not an ordinary word.
SHORTEST_LONE_WORD = 4  # US, IT and WHO are acronyms more often than they are shouted.
STRESSED = frozenset("NOT NO ALL AND OR".split())  # but these are not
QUOTES = frozenset('"„“”«»')
_LATIN = regex.compile(r"\p{Latin}")
_CAPITALS = regex.compile(r"\p{Lu}{2,}")


@dataclass(eq=False, slots=True)
class Acronym(Slot):
    """It must come through whole, though a language may have its own: NATO is OTAN in French."""

    def candidates(self, translation: str) -> Sequence[Sequence[Range]]:
        written = [(found[0], found.span()) for found in _CAPITALS.finditer(translation)]
        if 2 * len(_LATIN.findall(translation)) < sum(map(str.isalpha, translation)):
            return [[]]  # Another script may translate or transcribe it.
        return [[span] for text, span in written if text == self.required] + [
            [span] for text, span in written if sorted(text) == sorted(self.required)
        ]


class Recaser:
    """The vocabulary knows the usual case of a word: it is the one that takes the fewest pieces."""

    def __init__(self, alphabet: Alphabet, language: str | None) -> None:
        self._alphabet, self._language = alphabet, language

    def recase(self, units: Sequence[Unit]) -> list[Range]:
        """Change the words of a sentence, and return the runs of units that were in capitals."""
        places = [at for at, unit in enumerate(units) if _has_case(unit)]
        words = [units[at] for at in places]
        if self._is_title(words):
            self._lower(words[1:])
            return []
        runs = []
        for first, end in self._shouted(words):
            before = units[places[first] - 1].text if places[first] else ""
            if before in QUOTES and end - first < len(words):
                continue  # It quotes a sign or a title.
            self._lower(words[first:end])
            if first == 0:
                opening = words[0].text[0].upper() + words[0].text[1:]
                words[0].text = opening if self._alphabet.reads(opening) else words[0].text
            is_all = end - first == len(words)
            runs.append((0, len(units)) if is_all else (places[first], places[end - 1] + 1))
        return runs

    def is_acronym(self, word: str) -> bool:
        """One with a token of its own is left to the model, which has learnt to translate it."""
        return len(word) > 1 and word.isascii() and word.isupper() and len(self._pieces(word)) > 1

    def _shouted(self, words: Sequence[Unit]) -> Iterator[Range]:
        first = 0
        for is_upper, group in groupby(words, lambda unit: unit.text.isupper()):
            texts = [unit.text for unit in group]
            start, end = first, (first := first + len(texts))
            long = [text for text in texts if len(text) > 1]
            if not (is_upper and long):
                continue
            ordinary = sum(map(self._is_ordinary, long))
            if len(texts) == len(words):
                if ordinary and (len(texts) > 1 or len(long[0]) > 2):
                    yield start, end
            elif long[0] in STRESSED or (
                2 * ordinary >= len(long) and (long[1:] or len(long[0]) >= SHORTEST_LONE_WORD)
            ):
                yield start + (len(texts[0]) == 1), end  # "A" and "I" are capitals in any case.

    def _is_ordinary(self, word: str) -> bool:
        usual = len(self._pieces(self._usual_form(word)))
        return usual < len(self._pieces(word)) and usual <= max(1, len(word) // LETTERS_PER_PIECE)

    def _is_title(self, words: Sequence[Unit]) -> bool:
        rest = [unit.text for unit in words[1:] if unit.gap]
        capitalised = [text for text in rest if text.istitle() and len(text) > 1]
        if len(capitalised) < 2 or any(text.islower() and text not in MINOR_WORDS for text in rest):
            return False
        cheaper = [
            len(self._pieces(text.lower())) < len(self._pieces(text)) for text in capitalised
        ]
        return 2 * sum(cheaper) >= len(cheaper)

    def _lower(self, words: Sequence[Unit]) -> None:
        for unit in words:
            unit.text = " ".join(map(self._usual_form, unit.text.split(" ")))

    def _usual_form(self, word: str) -> str:
        if word == "I" and self._language in (None, "en"):
            return word
        forms = filter(self._alphabet.reads, (word.lower(), word.capitalize()))

        def cost(form: str) -> tuple[int, int]:
            # German capitalises its nouns, so a tie goes to the commoner pieces, which come first.
            return len(pieces := self._pieces(form)), sum(pieces) * (self._language == "de")

        best = min(forms, key=cost, default=word)
        is_known = len(self._pieces(best)) <= max(2, len(word) // 2)
        is_better = len(self._pieces(best)) <= len(self._pieces(word))
        return best if is_better and (is_known or word.isupper()) else word

    def _pieces(self, word: str) -> Sequence[int]:
        return self._alphabet.pieces(word)


def _has_case(unit: Unit) -> bool:
    return unit.is_translated and unit.text.lower() != unit.text.upper()
