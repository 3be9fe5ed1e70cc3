"""The INI sections that read a list of tokens from a file, in the formats of several toolkits."""

import dataclasses
import json
import logging
import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import dropwhile
from pathlib import Path
from typing import Annotated, ClassVar

from nmexp.data.derived import DerivedFiles
from nmexp.data.text import FileSection, Recipe
from nmexp.data.vocabulary import SPECIAL_TOKENS, Vocabulary, WordList, as_token, split_words
from nmexp.data.vocabulary_sources import VocabularySource
from nmexp.errors import UserError, line_list
from nmexp.files import open_bytes, read_lines, write_lines
from nmexp.keys import NoEffect
from nmexp.ranges import Range

log = logging.getLogger("nmexp")


@dataclass(kw_only=True, eq=False)
class WordListSource(VocabularySource):
    """Gives a `WordList`, for text that is already segmented."""

    outlives_its_texts: ClassVar[bool] = False

    @abstractmethod
    def recipe(self) -> Recipe: ...

    @abstractmethod
    def words(self, derived: DerivedFiles | None = None) -> list[str]:
        """Read afresh, without repeats and without the special tokens."""

    def open(self, derived: DerivedFiles) -> Vocabulary:
        def make(to: Path) -> None:
            write_lines(to, WordList.format(self.words(derived)))

        store = dataclasses.replace(derived, sealed=derived.sealed or self.outlives_its_texts)
        return WordList(store.get("words.tsv", *self.recipe(), make))


def distinct_words(path: Path, entries: Iterable[tuple[int, str]]) -> list[str]:
    """The ordinary tokens among a file's entries, each of which comes with its line number."""
    tokens: dict[str, None] = {}
    skipped = []
    for number, entry in entries:
        if (token := as_token(entry)) and token not in tokens:
            tokens[token] = None
        else:
            skipped.append(number)
    if skipped:
        log.warning("%s: skipped blank or repeated entries on %s.", path, line_list(skipped))
    if not (ordinary := [token for token in tokens if token not in SPECIAL_TOKENS]):
        raise UserError(f"{path}: expected one token on each line, but found none.")
    return ordinary


@dataclass(kw_only=True, eq=False)
class _ListInFile(FileSection, WordListSource):
    def _lines(self) -> Iterator[str]:
        path = self.file
        with open_bytes(path) as stream:
            # Every SentencePiece model opens with its list of pieces, in protobuf's framing.
            if re.match(rb"(?s)\n.\n.<\w+>\x15", stream.read(20)):
                raise UserError(
                    f"{path}: expected a list of tokens, but found a binary SentencePiece "
                    "model. Load it with vocabulary.from_sentencepiece."
                )
        remedy = f"Save the file as UTF-8, or set encoding= in [{self.name}]."
        return read_lines(path, self.encoding, remedy)


@dataclass(kw_only=True, eq=False)
class WordListFile(_ListInFile):
    """One token per line. A second column is ignored."""

    contains_header: bool = True
    contains_frequencies: bool = True

    def recipe(self) -> Recipe:
        return [self.encoding, self.contains_header, self.contains_frequencies], self._texts()

    def words(self, derived: DerivedFiles | None = None) -> list[str]:
        path = self.file
        lines = list(dropwhile(lambda each: not each[1], enumerate(self._lines(), 1)))
        if self.contains_header and lines:
            (number, header), *lines = lines
            if re.fullmatch(r".+\s\d+", header):
                log.warning(
                    "%s:%d: skipped as a header. If it is a word, set contains_header=False: %s",
                    path,
                    number,
                    header,
                )
            else:
                log.info(
                    "%s:%d: taken as the header, as contains_header=True: %s", path, number, header
                )
        for shape, cause in _OTHER_SHAPES.items():
            if sum(bool(re.fullmatch(shape, line)) for _, line in lines) > max(len(lines) / 2, 1):
                raise UserError(f"{path}:{lines[0][0]}: {cause}")
        return distinct_words(path, ((number, _first_column(line)) for number, line in lines))


_OTHER_SHAPES = {
    r"[^\t]*[^\d\t][,;] ?\d+": "the columns have commas or semicolons between them. Use tabs.",
    r" *\d+[\t ]\S*[^\s\d]\S*": "the first column holds numbers. Put the words first.",
}


def _first_column(line: str) -> str:
    if "\t" not in line and line != " ":
        return next(iter(split_words(line)), "")
    cell = line.partition("\t")[0]
    if '""' in cell and (quoted := re.fullmatch(r'"((?:[^"]|"")++)"', cell)):  # by a spreadsheet
        return quoted[1].replace('""', '"')
    return cell.strip(" ") or cell  # The entry may be a space, as in a list of characters.


@dataclass(kw_only=True, eq=False)
class T2TWordList(_ListInFile):
    """Tensor2Tensor's subwords: one per line, usually in quotes."""

    def recipe(self) -> Recipe:
        return ["t2t", self.encoding], self._texts()

    def words(self, derived: DerivedFiles | None = None) -> list[str]:
        unquoted = (
            re.sub(r"""(?s)\A(['"])(.*)\1\Z""", r"\2", x.rstrip(" ")) for x in self._lines()
        )
        reserved = ("<pad>", "<pad>_", "<EOS>", "<EOS>_")
        entries = (entry for entry in enumerate(unquoted, 1) if entry[1] not in reserved)
        return distinct_words(self.file, entries)


@dataclass(kw_only=True, eq=False)
class NematusWordList(_ListInFile):
    """A JSON object from tokens to ids. `max_size` counts its end and unknown tokens."""

    max_size: Annotated[int, Range("at least 3", lambda size: size >= 3)] | None = None
    pad_to_max_size: NoEffect[bool] = False

    def recipe(self) -> Recipe:
        return ["nematus", self.encoding, self.max_size], self._texts()

    def words(self, derived: DerivedFiles | None = None) -> list[str]:
        path = self.file
        expected = 'expected a Nematus dictionary, such as {"eos": 0, "UNK": 1, "the": 2}'
        try:
            ids = json.loads("\n".join(self._lines()))
        except json.JSONDecodeError as error:
            raise UserError(
                f"{path}:{error.lineno}: {expected}, but this is not JSON ({error.msg}). Read a "
                "list of tokens with vocabulary.from_wordlist."
            ) from None
        if not isinstance(ids, dict) or not all(isinstance(each, int) for each in ids.values()):
            raise UserError(f"{path}: {expected}, but found other JSON.")
        reserved = {"", "<UNK>", *SPECIAL_TOKENS}
        ranked = (as_token(word) for word in sorted(ids, key=ids.__getitem__) if ids[word] >= 2)
        if not (words := [word for word in dict.fromkeys(ranked) if word not in reserved]):
            raise UserError(f"{path}: {expected}, but found no words in it.")
        return words[: self.max_size - 2] if self.max_size else words
