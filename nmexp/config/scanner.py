"""The lines of one file as sections and keys.

`configparser` keeps no line numbers, stops at the first duplicate and continues a value by
indentation, so working around it would take more code than this.
"""

import re
from dataclasses import replace
from pathlib import Path

from nmexp.config.document import EXTENDS, PYTHON_PATH, VARS, Document, Entry, Section, fold_key
from nmexp.config.limits import MAX_FILE_CHARACTERS, MAX_MISTAKES
from nmexp.config.mistakes import ConfigError, Mistake, Place
from nmexp.config.parser import ParseError, parse_value
from nmexp.config.values import Broken
from nmexp.errors import suggest
from nmexp.files import read_lines

TOP = ""  # The section of the keys that come before any header.

_COMMENT = r"\s*([;#].*)?"
_HEADER = re.compile(rf"\[(?P<name>[^\[\]]*+)\]{_COMMENT}")
_KEY = re.compile(r"(?P<key>[\w.-]++)\s*+[=:]\s*(?P<text>.*)")
_FIRST_WORD = re.compile(r"\[?\s*([\w-]*)")
# No line inside brackets can look like a key or like this, so either ends an unclosed value.
_SURE_HEADER = re.compile(rf"\[\s*(?!(True|False|None)\b)[^\W\d][\w-]*\s*\]{_COMMENT}")
_BARE_BASE = re.compile(rf"(?P<base>[\w./-]++){_COMMENT}")


def scan(path: Path) -> Document:
    """Read a file. Its mistakes are kept with their sections, since some prove only warnings."""
    return _Scanner(path).scan()


def _bounded_lines(path: Path) -> list[str]:
    lines: list[str] = []
    size = 0
    # Unlike in a corpus, a lone CR ends a line too, as it does for `configparser`.
    for line in read_lines(path, any_ends=True):
        size += len(line) + 1
        if size > MAX_FILE_CHARACTERS:
            cause = f"an INI file has at most {MAX_FILE_CHARACTERS:,} characters."
            raise ConfigError([Place(str(path), len(lines) + 1).mistake(cause)])
        if "\0" in line:
            cause = "the line holds a NUL character. Remove it."
            raise ConfigError([Place(str(path), len(lines) + 1).mistake(cause)])
        lines.append(line.strip())
    return lines


class _Scanner:
    def __init__(self, path: Path) -> None:
        self.file = str(path)
        self.lines = _bounded_lines(path)
        self.index = 0
        self.section = Section(Place(self.file, 1))
        self.document = Document({TOP: self.section}, mistakes=self.section.mistakes)
        self.mistakes: list[Mistake] = []

    def scan(self) -> Document:
        while self.index < len(self.lines):
            line = self.lines[self.index]
            place = replace(self.section.place, line=self.index + 1)
            self.index += 1
            if line.startswith("["):
                self._header(line, place.line)
            elif pair := _KEY.fullmatch(line):
                self._key(pair["text"], place.at(fold_key(place.section, pair["key"])))
            elif line and not line.startswith((";", "#")):
                self._stray(line, place)
        return self.document

    def _header(self, line: str, number: int) -> None:
        header = _HEADER.fullmatch(line)
        name = header["name"].strip() if header else _first_word(line)
        place = Place(self.file, number, name)
        if not header or not name:
            self._note(
                place.mistake("expected [section] alone on the line."), self.document.mistakes
            )
        self.section = Section(place)
        first = self.document.sections.setdefault(name, self.section)
        if name and first is not self.section:
            cause = f"the section is repeated; the first is on line {first.place.line}."
            self._note(place.mistake(cause), first.mistakes)

    def _key(self, text: str, place: Place) -> None:
        entry = Entry(self._value(text, place), place)
        first = self.section.entries.setdefault(place.key, entry)
        if first is not entry:
            cause = f"the key is repeated; the first is on line {first.place.line}."
        elif place.section == TOP and place.key not in (EXTENDS, PYTHON_PATH):
            hint = suggest(place.key, (EXTENDS, PYTHON_PATH))
            cause = f"the key stands before any [section].{hint}"
        else:
            return
        self._note(place.mistake(cause), self.section.mistakes)

    def _value(self, text: str, place: Place) -> object:
        if place.key == EXTENDS and place.section != VARS and (bare := _BARE_BASE.fullmatch(text)):
            return bare["base"]
        end = self._next_statement()
        try:
            value, line_count = parse_value("\n".join([text, *self.lines[self.index : end]]))
        except ParseError as error:
            self.index = end  # What is left of the value would only give more errors.
            mistake = replace(place, line=place.line + error.lines_down).mistake(str(error))
            self._note(mistake, self.section.mistakes)
            return Broken(text, mistake)
        self.index += line_count - 1
        return value

    def _stray(self, line: str, place: Place) -> None:
        key = fold_key(place.section, _first_word(line))
        mistake = place.at(key).mistake(f"expected key=value or [section], not {line[:40]!r}.")
        self._note(mistake, self.section.mistakes)
        if key:  # Most likely the `=` was forgotten.
            self.section.entries.setdefault(key, Entry(Broken("", mistake), place.at(key)))

    def _next_statement(self) -> int:
        for index in range(self.index, len(self.lines)):
            if _KEY.match(self.lines[index]) or _SURE_HEADER.fullmatch(self.lines[index]):
                return index
        return len(self.lines)

    def _note(self, mistake: Mistake, owner: list[Mistake]) -> None:
        owner.append(mistake)
        self.mistakes.append(mistake)
        if len(self.mistakes) > MAX_MISTAKES:
            raise ConfigError(self.mistakes)


def _first_word(line: str) -> str:
    found = _FIRST_WORD.match(line)
    return found[1] if found else ""
