"""Which characters and words a model can read, as its vocabulary shows."""

import unicodedata
from bisect import bisect_right
from collections.abc import Sequence
from functools import lru_cache

import regex

from nmexp.data.vocabulary import Vocabulary

# Joiners spell in these scripts, and hold the parts of an emoji together.
_JOINING = (
    r"\p{Arabic}\p{Syriac}\p{Mongolian}\p{Nko}\p{Devanagari}\p{Bengali}\p{Gurmukhi}\p{Gujarati}"
    r"\p{Oriya}\p{Tamil}\p{Telugu}\p{Kannada}\p{Malayalam}\p{Sinhala}\p{Myanmar}\p{Khmer}"
    r"\p{Mn}\p{Extended_Pictographic}\p{Emoji_Modifier}"
)
_INVISIBLE = regex.compile(
    r"[\p{Default_Ignorable_Code_Point}--[\u200c\u200d\p{Mn}\U000e0020-\U000e007f]]"
    rf"|(?<![{_JOINING}])[\u200c\u200d]"
    # Variation selectors mean something only after a symbol, a keycap's digit or an ideograph.
    r"|\u034f|(?<![\p{S}\p{Emoji}\p{Han}\p{Mongolian}])\p{Variation_Selector}",
    regex.V1,
)
_PLAINER = {
    **dict.fromkeys("‘’‚‛′ʼ´", "'"),
    **dict.fromkeys("“”„‟«»″", '"'),
    **dict.fromkeys("‐‑‒–—―", "-"),
    **{"…": "...", "。": ".", "、": ","},
}


class Visible:
    """A line without its invisible characters, which remembers where they were."""

    def __init__(self, line: str) -> None:
        places = [] if line.isascii() else [found.start() for found in _INVISIBLE.finditer(line)]
        self.text = _INVISIBLE.sub("", line) if places else line
        self._removed_before = [place - count for count, place in enumerate(places)]

    def in_line(self, start: int, end: int) -> tuple[int, int]:
        """Return where a range of `text` lies in the line as it was given."""
        removed = self._removed_before
        return start + bisect_right(removed, start), end + bisect_right(removed, end - 1)


class Alphabet:
    def __init__(self, vocabularies: Sequence[Vocabulary]) -> None:
        """An ensemble has several source vocabularies, and each must read the text."""
        self._vocabularies = vocabularies
        self._knows = lru_cache(100_000)(self._look_up)
        self.pieces = lru_cache(100_000)(self._pieces)

    def _look_up(self, character: str) -> bool:
        for vocabulary in self._vocabularies:
            (ids,) = vocabulary.encode([character])
            if not ids or not vocabulary.for_unseen.isdisjoint(ids):
                return False
            # Normalisation would turn 10³ into 103.
            if unicodedata.category(character) == "No" and vocabulary.decode(ids) != character:
                return False
        return True

    def _pieces(self, word: str) -> Sequence[int]:
        return self._vocabularies[0].encode([word])[0]

    def count(self, text: str) -> int:
        return len(self._pieces(text))

    def reads(self, text: str) -> bool:
        return all(map(self._knows, text))

    def readable_form(self, text: str) -> str | None:
        """Return the text, or an equivalent that the model can read, such as ' for ’."""
        if self.reads(text):
            return text
        plainer = _PLAINER.get(text) or unicodedata.normalize("NFKC", text)
        # ² and 2, or ™ and TM, do not mean the same.
        if plainer != text and unicodedata.category(text[0]) not in ("No", "So", "Sm", "Lm"):
            return self.readable_form(plainer)
        return text.lower() if not self.has_capitals and self.reads(text.lower()) else None

    @property
    def has_capitals(self) -> bool:
        return any(map(self._knows, "AEITSАОΑ"))

    def is_one_piece(self, word: str) -> bool:
        """Return whether the word was frequent enough in training to get a token of its own."""
        return len(self.pieces(word)) == 1 and self.reads(word)

    def characters(self) -> list[str]:
        return [t for t in self._vocabularies[0].tokens if len(t) == 1 and self._knows(t)]
