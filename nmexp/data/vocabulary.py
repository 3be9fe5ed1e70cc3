"""Turning lines into token ids and back."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path

from nmexp.data.derived import fingerprint
from nmexp.errors import UserError
from nmexp.files import read_lines
from nmexp.machine import usable_cores

WORD_START = "▁"
SPECIAL_TOKENS = ("<pad>", "<s>", "</s>", "<unk>")
LINES_AT_ONCE = 20_000


def split_words(line: str) -> list[str]:
    """Only ASCII white space separates: a token may hold a no-break space or U+0085."""
    return re.findall(r"[^ \t\r\n\v\f]+", line)


class Vocabulary(ABC):
    path: Path
    tokens: Sequence[str]
    start: int  # -1 if there is no such token
    end: int
    control: Sequence[int]
    """Tokens that are never part of a translation."""

    def __len__(self) -> int:
        return len(self.tokens)

    @cached_property
    def digest(self) -> str:
        """Ties weights to the ids they were trained with."""
        return fingerprint("\n".join(self.tokens))

    @abstractmethod
    def encode(self, lines: Sequence[str]) -> list[list[int]]: ...

    @abstractmethod
    def decode(self, ids: Sequence[int]) -> str:
        """Always a single line."""

    def encode_stream(self, lines: Iterable[str]) -> Iterator[list[int]]:
        remaining = iter(lines)
        while chunk := list(islice(remaining, LINES_AT_ONCE)):
            yield from self.encode(chunk)

    def segment(self, lines: Iterable[str]) -> Iterator[list[str]]:
        token_of = self.tokens.__getitem__
        return (list(map(token_of, ids)) for ids in self.encode_stream(lines))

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
        self.start, self.end = model.bos_id(), model.eos_id()
        self.control = [index for index, is_one in enumerate(model.is_control(ids)) if is_one]

    def encode(self, lines: Sequence[str]) -> list[list[int]]:
        if len(lines) < 100:  # The library's threads cost more to start than a few lines take.
            return [self._model.encode(line) for line in lines]
        return self._model.encode(list(lines), num_threads=usable_cores())

    def decode(self, ids: Sequence[int]) -> str:
        # Byte pieces can spell a line break.
        return re.sub("[\r\n]", "", self._model.decode(list(ids))) if ids else ""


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

    @staticmethod
    def format(tokens: Iterable[str]) -> Iterator[str]:
        return (f"{index}\t{token}" for index, token in enumerate([*SPECIAL_TOKENS, *tokens]))

    def encode(self, lines: Sequence[str]) -> list[list[int]]:
        return [[self._ids.get(word, self.unknown) for word in split_words(line)] for line in lines]

    def decode(self, ids: Sequence[int]) -> str:
        return " ".join(self.tokens[index] for index in ids)

    @cached_property
    def _holds_pieces(self) -> bool:
        return sum(token.startswith(WORD_START) for token in self.tokens) > len(self) / 10

    def for_scoring(self, line: str) -> str:
        """Subwords are joined, since BLEU on them is inflated."""
        if self._holds_pieces and WORD_START in line:
            return "".join(split_words(line)).replace(WORD_START, " ").strip()
        return line.replace("@@ ", "")
