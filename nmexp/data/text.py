"""A text: one or more files of lines, and how to read them."""

import glob
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from nmexp.errors import SettingError, UserError, suggest
from nmexp.files import read_lines, user_path

ENCODING_REMEDY = (
    "Save the file as UTF-8, or give it as (path, <reader>), where [reader] has "
    "class=readers.plain_text_reader.tokenized_text_reader and an encoding= key."
)


def check_encoding(encoding: str) -> None:
    try:
        "".encode(encoding)
    except LookupError:
        raise SettingError(("encoding", f"{encoding} is not a known encoding.")) from None


def as_one_line(text: str) -> str:
    """Replace each line break, and the indentation around it, with a space."""
    if "\n" not in text and "\r" not in text:
        return text
    return " ".join(filter(None, (part.strip(" \t") for part in re.split("[\r\n]", text))))


@dataclass(frozen=True)
class Reader:
    """Reads each line as it is; the vocabulary splits it into tokens."""

    encoding: str = "utf-8"
    remedy: ClassVar[str] = ENCODING_REMEDY

    def __post_init__(self) -> None:
        check_encoding(self.encoding)

    def lines(self, path: Path) -> Iterator[str]:
        return map(self.tokenize, read_lines(path, self.encoding, self.remedy))

    def tokenize(self, sentence: str) -> str:
        """A sentence as a line of a series, whether or not it came from a file."""
        return sentence

    def place(self, row: int) -> str:
        """Name the part of a file that gives this sentence, counted from 0."""
        return f"line {row + 1:,}"


UTF8_READER = Reader()


@dataclass(frozen=True)
class Text:
    patterns: tuple[str, ...]
    reader: Reader = UTF8_READER

    def __str__(self) -> str:
        return " + ".join(self.patterns)

    def problems(self) -> list[str]:
        """Why the text cannot be read now; empty if it can."""
        return [_why_missing(pattern) for pattern in self.patterns if not _matches(pattern)]

    def paths(self) -> list[Path]:
        if problems := self.problems():
            raise UserError(" ".join(problems))
        return self.existing()

    def existing(self) -> list[Path]:
        return [path for pattern in self.patterns for path in _matches(pattern)]

    def lines(self) -> Iterator[str]:
        for path in self.paths():
            yield from self.reader.lines(path)


Recipe = tuple[object, list[Text]]
"""The settings and the texts that something is made from, as `DerivedFiles.get` takes them."""


def combined(settings: object, recipes: Sequence[Recipe]) -> Recipe:
    """The recipe of what is made from other things."""
    return [settings, *(each for each, _ in recipes)], [t for _, texts in recipes for t in texts]


Patterns = str | Sequence[str]
TextSetting = Patterns | tuple[Patterns, Reader] | Text
"""How an INI names a text: a path or glob, a list of them, or either with a reader."""


def as_text(setting: TextSetting) -> Text:
    match setting:
        case Text():
            return setting
        case str():
            return Text((setting,))
        case (patterns, Reader() as reader):
            return Text(as_text(patterns).patterns, reader)
    return Text(tuple(map(str, setting)))


def as_texts(setting: TextSetting | Sequence[TextSetting]) -> list[Text]:
    """For keys that take one text or a list of them."""
    if isinstance(setting, list):
        return [as_text(item) for item in setting]
    return [as_text(setting)]  # type: ignore[arg-type]


@dataclass(eq=False)
class FileSection:
    """The keys of a section that reads one file."""

    path: str
    encoding: str = "utf-8"

    def __post_init__(self) -> None:
        check_encoding(self.encoding)

    def input_texts(self) -> Iterator[tuple[str, Text]]:
        yield "path", as_text(self.path)

    @property
    def file(self) -> Path:
        return as_text(self.path).paths()[0]


def _matches(pattern: str) -> list[Path]:
    path = user_path(pattern)
    # A name that exists is meant literally, brackets and all.
    names = [str(path)] if path.exists() else sorted(glob.glob(str(path)))  # noqa: PTH207
    return [Path(name) for name in names if not Path(name).is_dir()]


def _why_missing(pattern: str) -> str:
    path = user_path(pattern)
    if path.is_dir():
        return f"{pattern} is a folder; name the files in it."
    if not path.parent.is_dir():
        return f"{pattern} does not exist: there is no folder {path.parent.absolute()}."
    return f"{pattern} does not exist.{suggest(path.name, (p.name for p in path.parent.iterdir()))}"


def bare_forms(lines: Sequence[str]) -> list[str]:
    """Return each line in a form in which case, spaces and Unicode forms do not count."""
    text = unicodedata.normalize("NFKC", "\n".join(lines)).casefold()
    return text.replace(" ", "").replace("\t", "").split("\n")[: len(lines)]
