"""Texts whose lines correspond, read side by side."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from nmexp.data.text import Text
from nmexp.errors import UserError

BLOCK_LINES = 4096

Block = list[list[str]]
"""The same lines of each text."""


class UnequalLengths(UserError):
    """Parallel texts have different numbers of lines."""


def has_surplus(texts: Sequence[Sequence[str]]) -> bool:
    """Return whether a text has more than blank lines beyond the end of another."""
    shortest = min(map(len, texts))
    return any(line.strip() for lines in texts for line in lines[shortest:])


@dataclass(frozen=True)
class ParallelTexts:
    """Blank lines that one file has beyond the end of another are not read."""

    texts: Sequence[Text]
    label: str = ""  # begins a message

    def blocks(self, size: int = BLOCK_LINES) -> Iterator[Block]:
        """Raise `UnequalLengths` after the last lines that all the texts have."""
        for files in self._shards():
            streams = [
                chain.from_iterable(map(text.reader.lines, paths))
                for text, paths in zip(self.texts, files, strict=True)
            ]
            counts, are_unequal = [0] * len(streams), False
            while any(block := [list(islice(each, size)) for each in streams]):
                counts = [count + len(lines) for count, lines in zip(counts, block, strict=True)]
                are_unequal |= has_surplus(block)
                if shortest := min(map(len, block)):
                    yield [lines[:shortest] for lines in block]
            if are_unequal:
                raise self._unequal(files, counts)

    def lines(self, index: int) -> Iterator[str]:
        return chain.from_iterable(block[index] for block in self.blocks())

    def read(self) -> Block:
        whole: Block = [[] for _ in self.texts]
        for block in self.blocks():
            for lines, more in zip(whole, block, strict=True):
                lines += more
        return whole

    def count(self) -> int:
        return sum(len(block[0]) for block in self.blocks())

    def place(self, index: int, row: int) -> str:
        """Name a row of one text, counted from 0, as in "line 7 of train.en"."""
        *earlier, last = self._shards()
        for files in earlier:
            shard = zip(self.texts, files, strict=True)
            count = min(sum(1 for _ in text.reader.lines(path)) for text, (path,) in shard)
            if row < count:
                last = files
                break
            row -= count
        return f"{self.texts[index].reader.place(row)} of {_named(last[index])}"

    def _shards(self) -> list[Sequence[list[Path]]]:
        """Return the files that are compared at once: one of each text, if they pair up."""
        paths = [text.paths() for text in self.texts]
        if len(set(map(len, paths))) > 1:
            return [paths]
        return [[[path] for path in shard] for shard in zip(*paths, strict=True)]

    def _unequal(self, files: Sequence[list[Path]], counts: list[int]) -> UnequalLengths:
        first, second = sorted([counts.index(min(counts)), counts.index(max(counts))])
        return UnequalLengths(
            f"{self.label}{_named(files[first])} has {counts[first]:,} lines, but "
            f"{_named(files[second])} has {counts[second]:,}. Parallel files need one line for "
            "each sentence."
        )


def _named(paths: Sequence[Path]) -> str:
    return " + ".join(map(str, paths))
