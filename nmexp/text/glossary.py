"""Terms that must be translated in a given way."""

import csv
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import regex

from nmexp.errors import UserError
from nmexp.files import read_lines, user_path
from nmexp.text.alphabet import Visible
from nmexp.text.units import Range, Slot, touch

MAX_TERM_CHARACTERS = 200
_HEADING = regex.compile(
    r"(?i)(source|target|src|tgt)([ _](term|text|language))?|term|translation|english|german|french"
    r"|spanish|italian|czech|romanian|russian|chinese|japanese|(en|de|fr|es|cs|ro|ru|zh)([-_]\w\w)?"
)

_LETTERS = regex.compile(r"\w{0,20}")
_ENDING = regex.compile(r"\p{L}|e[mnrs]|ns|ul|ii|le|ou|ům|\P{Latin}{2,3}")

GlossarySource = str | PathLike[str] | Mapping[str, str]
"""The path of a tab-separated file, or a dictionary from source terms to target terms."""


@dataclass(eq=False, slots=True)
class Term(Slot):
    """The model reads the source term, so that the words around it fit its meaning."""

    @property
    def is_translated(self) -> bool:
        return True

    def candidates(self, translation: str) -> Sequence[Sequence[Range]]:
        """The model may add an ending, build a compound with it, or change its case."""
        term = self.required
        ranges = [each.span() for each in regex.finditer(f"(?i){regex.escape(term)}", translation)]

        def fits(start: int, end: int) -> bool:
            before, after = (
                translation[max(start - 3, 0) : start],
                _LETTERS.match(translation, end)[0],
            )
            is_whole = not touch(term, after) or bool(_ENDING.fullmatch(after))
            if not touch(before, term):
                return is_whole or (len(term) > 3 and len(after) > 3)
            # Only a language that capitalises its nouns shows that "Holzbank" is a compound.
            return term.istitle() and len(before) == 3 and before.isalpha() and is_whole

        fitting = (each for each in ranges if fits(*each))
        return [[each] for each in sorted(fitting, key=lambda r: translation[slice(*r)] != term)]


class Glossary:
    """A term in lower case matches in any case. One that has a capital matches only as it is."""

    def __init__(self, terms: Mapping[str, str] | None = None) -> None:
        self.terms = dict(terms or {})
        self._exact = {matched_form(source): source for source in self.terms}
        self._folded = {form.casefold(): source for form, source in self._exact.items()}
        self.beginnings = {
            key[:end] for key in self._folded for end in range(1, len(key) + 1)
        }  # With these, a search for a term stops at the first word that leads nowhere.

    def __or__(self, other: "Glossary") -> "Glossary":
        return Glossary(self.terms | other.terms)

    def entry(self, text: str, *, any_case: bool) -> str | None:
        """Return the source term that this text is an instance of."""
        for form in (text, text.lower()):
            if form in self._exact:
                return self._exact[form]
        return self._folded.get(text.casefold()) if any_case else None

    @classmethod
    def of(cls, source: GlossarySource) -> "Glossary":
        if not isinstance(source, Mapping):
            return cls.read(user_path(source))
        if not all(isinstance(side, str) for pair in source.items() for side in pair):
            raise UserError("A glossary's terms and translations must all be strings.")
        return cls._checked((f"The glossary's entry {pair[0]!r}", pair) for pair in source.items())

    @classmethod
    def read(cls, path: Path) -> "Glossary":
        lines = enumerate(read_lines(path, any_ends=True), 1)
        rows = [(f"{path}:{number}", _cells(line)) for number, line in lines if line.strip()]
        has_heading = rows and len(set(first := rows[0][1][:2])) == 2
        return cls._checked(
            rows[1:] if has_heading and all(map(_HEADING.fullmatch, first)) else rows
        )

    @classmethod
    def _checked(cls, rows: Iterable[tuple[str, Sequence[str]]]) -> "Glossary":
        terms: dict[str, str] = {}
        places: dict[str, str] = {}
        for place, cells in rows:
            source, target, *others = [*map(_tidied, cells), "", ""]
            if not (source and target) or any(others):
                found = sum(map(bool, (source, target, *others)))
                raise UserError(
                    f"{place}: expected two columns, but found {found}. Give a source term, a tab, "
                    "and the target term."
                )
            if max(len(source), len(target)) > MAX_TERM_CHARACTERS:
                raise UserError(
                    f"{place}: a term may have {MAX_TERM_CHARACTERS} characters. Shorten it."
                )
            if terms.setdefault(source, target) != target:
                raise UserError(
                    f'{place}: "{source}" is translated as "{target}" here, but as '
                    f'"{terms[source]}" at {places[source]}. Keep one of the two.'
                )
            places.setdefault(source, place)
        return cls(terms)


def matched_form(text: str) -> str:
    return unicodedata.normalize("NFC", text).replace("’", "'")


def _cells(line: str) -> list[str]:
    """Spreadsheets put quotation marks around a cell that holds one."""
    if len(line) > csv.field_size_limit():
        return line.split("\t")
    return [cell.strip() for cell in next(csv.reader([line], csv.excel_tab))]


def _tidied(term: str) -> str:
    return " ".join(unicodedata.normalize("NFC", Visible(term).text).split())
