"""Words as their UTF-8 bytes, so that any word of any script can be read and written."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from nmexp.data.derived import DerivedFiles
from nmexp.data.text import Text
from nmexp.data.vocabulary import SPECIAL_TOKENS, Vocabulary, WordList, as_token, split_words
from nmexp.data.vocabulary_sources import VocabularySource

LONGEST_WORD = 64
"""How many of a word's bytes a network sees."""
FIRST_BYTE = len(SPECIAL_TOKENS)


class Spelling(Vocabulary):
    """Each word ends with `</s>`."""

    tokens = [*SPECIAL_TOKENS, *(f"<0x{byte:02X}>" for byte in range(256))]
    start, end, unknown = WordList.start, WordList.end, WordList.unknown
    control = range(FIRST_BYTE)
    spells_words = True

    def __init__(self, longest: int | None = LONGEST_WORD) -> None:
        self._longest = longest

    @property
    def identity(self) -> str:
        return f"the first {self._longest} bytes"

    def encode(self, lines: Sequence[str]) -> list[list[int]]:
        return [[id_ for word in split_words(line) for id_ in self._ids(word)] for line in lines]

    def _ids(self, word: str) -> list[int]:
        spelt = word.encode(errors="replace")[: self._longest]
        return [*(FIRST_BYTE + byte for byte in spelt), self.end]

    def decode(self, ids: Sequence[int]) -> str:
        return " ".join(map(self._word, self.by_word(ids)))

    def _word(self, ids: Sequence[int]) -> str:
        # A network can spell half a character, or a space.
        spelt = bytes(id_ - FIRST_BYTE for id_ in ids if id_ >= FIRST_BYTE)
        return as_token(spelt.decode(errors="ignore"))

    @classmethod
    def by_word(cls, ids: Sequence[int]) -> list[Sequence[int]]:
        ends = [at for at, id_ in enumerate(ids, 1) if id_ == cls.end or at == len(ids)]
        return [ids[start:end] for start, end in zip([0, *ends], ends, strict=False)]


@dataclass(kw_only=True, eq=False)
class _SpellingSource(VocabularySource):
    def input_texts(self) -> Iterator[tuple[str, Text]]:
        return iter(())

    def open(self, derived: DerivedFiles) -> Vocabulary:
        return Spelling()


SPELLING = _SpellingSource(name="spelling")


class OpenWordList(WordList):
    """Any other word has an id too: its bytes as one number, above those of the listed words."""

    def id_of(self, word: str) -> int:
        return len(self) + int.from_bytes(b"\1" + word.encode()) if word else self.unknown

    def decode(self, ids: Sequence[int]) -> str:
        return " ".join(map(self._word, ids))

    def _word(self, id_: int) -> str:
        if (number := id_ - len(self)) < 0:
            return self.tokens[id_]
        return number.to_bytes((number.bit_length() + 7) // 8)[1:].decode()
