"""Turning lines into token ids and back."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence, Set
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from unicodedata import normalize

from nmexp.errors import UserError
from nmexp.files import read_lines
from nmexp.fingerprints import file_digest, fingerprint
from nmexp.machine import usable_cores

WORD_START = "▁"
UNKNOWN = "<unk>"
SPECIAL_TOKENS = ("<pad>", "<s>", "</s>", UNKNOWN)
CHARACTERS_AT_ONCE = 250_000

_SPACE = re.compile(r"[ \t\r\n\v\f]")


def split_words(line: str) -> list[str]:
    """Only ASCII white space separates: a token may hold a no-break space or U+0085."""
    return re.findall(r"[^ \t\r\n\v\f]+", line)


def as_token(text: str) -> str:
    """Spaces separate the tokens of a line, so one inside a token is written as ▁."""
    return _SPACE.sub(WORD_START, text)


def join_tokens(tokens: Iterable[str]) -> str:
    return " ".join(as_token(token) for token in tokens if token)


def join_pieces(pieces: Iterable[str]) -> str:
    """Characters or SentencePiece's pieces as the text that they spell."""
    return "".join(pieces).replace(WORD_START, " ").strip(" ")


def _chunks(lines: Iterable[str]) -> Iterator[list[str]]:
    chunk, characters = [], 0
    for line in lines:
        chunk.append(line)
        if (characters := characters + len(line) + 1) >= CHARACTERS_AT_ONCE:
            yield chunk
            chunk, characters = [], 0
    yield chunk


class Vocabulary(ABC):
    path: Path
    tokens: Sequence[str]
    start: int  # -1 if there is no such token
    end: int
    unknown: int
    control: Sequence[int]
    """Tokens that are never part of a translation."""
    spells_words = False
    """Whether its ids only spell the words that another vocabulary counts."""

    def __len__(self) -> int:
        return len(self.tokens)

    @cached_property
    def digest(self) -> str:
        """Ties weights to the ids they were trained with."""
        return fingerprint("\n".join(self.tokens))

    @property
    def identity(self) -> str:
        """Equal for those that encode every text alike."""
        return file_digest(self.path)

    @abstractmethod
    def encode(self, lines: Sequence[str]) -> list[list[int]]: ...

    @abstractmethod
    def decode(self, ids: Sequence[int]) -> str:
        """Always a single line."""

    @property
    def emitted(self) -> list[str]:
        """The tokens that a translation can hold."""
        return [token for index, token in enumerate(self.tokens) if index not in self.control]

    def ends(self, ids: Sequence[int]) -> list[int]:
        """Return the length of the decoded text up to and including each token."""
        lengths = [len(self.decode(ids[:end])) for end in range(len(ids), 0, -1)]
        # The first bytes of a character decode to more than the whole character does.
        return list(accumulate(lengths, min))[::-1]

    @property
    def for_unseen(self) -> Set[int]:
        """The tokens that stand for characters which the training text did not have."""
        return {self.unknown}

    def segment(self, lines: Iterable[str]) -> Iterator[list[str]]:
        token_of = self.tokens.__getitem__
        return (list(map(token_of, ids)) for chunk in _chunks(lines) for ids in self.encode(chunk))

    @property
    def spelt_space(self) -> int | None:
        """The token between words, in a vocabulary of characters."""
        return None

    def for_scoring(self, line: str) -> str:
        """A translation or a reference as metrics should see it."""
        return line


class Subwords(Vocabulary):
    """A SentencePiece model: raw text in, plain text out."""

    def __init__(self, path: Path) -> None:
        from sentencepiece import SentencePieceProcessor

        self.path = path
        self._model = model = SentencePieceProcessor()
        try:
            model.LoadFromSerializedProto(path.read_bytes())
        except RuntimeError:
            found = "a .vocab listing" if path.suffix == ".vocab" else "something else"
            raise UserError(
                f"{path}: expected a binary SentencePiece model, but found {found}. Give the "
                ".model file, or read a list of tokens with vocabulary.from_wordlist."
            ) from None
        ids = list(range(model.get_piece_size()))
        self.tokens = model.id_to_piece(ids)
        self.start, self.end, self.unknown = model.bos_id(), model.eos_id(), model.unk_id()
        self.control = [index for index, is_one in enumerate(model.is_control(ids)) if is_one]

    @cached_property
    def for_unseen(self) -> Set[int]:
        spelt = (index for index, token in enumerate(self.tokens) if token.startswith("<0x"))
        return {self.unknown, *filter(self._model.is_byte, spelt)}

    def encode(self, lines: Sequence[str]) -> list[list[int]]:
        if len(lines) < 100:  # The library's threads cost more to start than a few lines take.
            return [self._model.encode(line.strip()) for line in lines]
        return self._model.encode([line.strip() for line in lines], num_threads=usable_cores())

    def decode(self, ids: Sequence[int]) -> str:
        # Byte pieces can spell a line break.
        return re.sub("[\r\n]", "", self._model.decode(list(ids))).strip(" ") if ids else ""


class WordList(Vocabulary):
    """For text that is already segmented: tokens between spaces, in and out."""

    start, end, unknown = 1, 2, 3
    control = (0, 1, 2)

    def __init__(self, path: Path) -> None:
        """`path` holds one token per line, starting with the special ones."""
        self.path = path
        # The tab keeps the reader from taking a token's first character for a byte order mark.
        self.tokens = [line.partition("\t")[2] for line in read_lines(path)]
        self._ids = {token: i for i, token in enumerate(self.tokens) if i not in self.control}
        self._by_plain_form = {_plain_form(t): i for t, i in reversed(self._ids.items())}

    @staticmethod
    def format(tokens: Iterable[str]) -> Iterator[str]:
        return (f"{index}\t{token}" for index, token in enumerate([*SPECIAL_TOKENS, *tokens]))

    def encode(self, lines: Sequence[str]) -> list[list[int]]:
        listed, other = self._ids.get, self._id_of_another_form
        return [[listed(word) or other(word) for word in split_words(line)] for line in lines]

    def _id_of_another_form(self, word: str) -> int:
        return self._by_plain_form.get(_plain_form(word), self.unknown)

    def decode(self, ids: Sequence[int]) -> str:
        return " ".join(self.tokens[index] for index in ids)

    @cached_property
    def _holds_pieces(self) -> bool:
        return sum(token.startswith(WORD_START) for token in self.tokens) > len(self) / 10

    @cached_property
    def _holds_characters(self) -> bool:
        # Without a space among them, one-letter tokens are words or tags.
        return WORD_START in self._ids and _are_characters(self._ids)

    @property
    def spelt_space(self) -> int | None:
        return self._ids[WORD_START] if self._holds_characters else None

    def for_scoring(self, line: str) -> str:
        """Subwords and characters are joined, since BLEU on them is inflated."""
        tokens = split_words(line)
        is_pieces = self._holds_pieces and WORD_START in line
        if is_pieces or (self._holds_characters and _are_characters(tokens)):
            return join_pieces(tokens)
        return line.replace("@@ ", "").replace(WORD_START, " ")


def _plain_form(word: str) -> str:
    """Equal for words that look alike: accents may be characters of their own, spaces no-break."""
    return normalize("NFC", word.strip())


def _are_characters(tokens: Iterable[str]) -> bool:
    return all(len(token) == 1 or token == UNKNOWN for token in tokens)
