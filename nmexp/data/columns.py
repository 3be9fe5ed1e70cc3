"""Readers of one column of a table."""

import csv
import logging
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from nmexp.data.text import Reader
from nmexp.errors import UserError, require
from nmexp.files import MAX_LINE_CHARACTERS
from nmexp.ranges import PositiveInt

_QUOTED = re.compile(r'"([^"]|"")*+"')
_SPREADSHEET_QUOTES = (
    "a spreadsheet's quotes are read as text. To remove them, use column_separated_reader with "
    'quotechar=""".'
)

log = logging.getLogger("nmexp")
_warned: set[tuple[Path, str]] = set()  # A file is read several times.


@dataclass(frozen=True, kw_only=True)
class ColumnReader(Reader):
    """Columns count from 1. Without a `quotechar`, quotes are ordinary text."""

    column: PositiveInt
    delimiter: str = "\t"
    quotechar: str | None = None
    contains_header: bool = False
    remedy = "Save the file as UTF-8, or set encoding= in its reader."

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.delimiter == r"\t":  # The text of an INI file has no escapes.
            object.__setattr__(self, "delimiter", "\t")
        is_quoted = self.quotechar is not None
        require(
            ("delimiter", self.delimiter, "must not be empty."),
            ("delimiter", len(self.delimiter) < 2 or not is_quoted, "must be one character."),
            (
                "quotechar",
                not is_quoted or len(self.quotechar or "") == 1,
                "must be one character.",
            ),
            ("quotechar", self.quotechar != self.delimiter, "must differ from the delimiter."),
        )

    def lines(self, path: Path) -> Iterator[str]:
        first: tuple[int, int] | None = None  # the first row's line and width
        may_be_quoted = self.quotechar is None
        for number, line in enumerate(super().lines(path), 1):
            if not line.strip():
                yield from [""] if first or not self.contains_header else []
                continue
            cells = self.cells(line, path, number)
            if len(cells) < self.column:
                raise UserError(
                    f"{path}:{number}: column {self.column} is wanted, but the row has only "
                    f"{len(cells)} when split at {self.delimiter!r}. Mend or remove the row, or "
                    "give a column_separated_reader the file's delimiter."
                )
            if first is None:
                first = number, len(cells)
                if self.contains_header:
                    continue
            if len(cells) > first[1] and "".join(cells[first[1] :]).strip():
                self._report_shift(path, number, len(cells), first)
            cell = cells[self.column - 1].strip(" ")
            if may_be_quoted and '"' in cell:
                if is_quoted_by_spreadsheet([cell]):
                    _warn_once(path, number, _SPREADSHEET_QUOTES)
                may_be_quoted = bool(_QUOTED.fullmatch(cell))
            yield cell

    def place(self, row: int) -> str:
        return super().place(row + self.contains_header)

    def _report_shift(self, path: Path, number: int, cells: int, first: tuple[int, int]) -> None:
        """Tab-separated corpora may have optional columns, but a CSV file is a rectangle."""
        if self.quotechar is None:
            cause = f"it has more cells than line {first[0]}. Check for a stray {self.delimiter!r}."
            _warn_once(path, number, cause)
            return
        raise UserError(
            f"{path}:{number}: the row has {cells} cells, but line {first[0]} has {first[1]}. Put "
            f"straight quotes around a cell that holds {self.delimiter!r}."
        )

    def cells(self, line: str, path: Path, number: int) -> list[str]:
        if self.quotechar is None or self.quotechar not in line:
            return line.split(self.delimiter)
        csv.field_size_limit(MAX_LINE_CHARACTERS)
        # Line by line, so that a stray quote cannot swallow the rows after it.
        rows = csv.reader(
            [line.rstrip(" ")],
            delimiter=self.delimiter,
            quotechar=self.quotechar,
            skipinitialspace=True,
            strict=True,
        )
        try:
            return next(rows)
        except csv.Error as error:
            raise UserError(
                f"{path}:{number}: the row cannot be read ({error}). Close each quote on its "
                "line, with no space after it, and double those inside a quoted cell."
            ) from None


def is_quoted_by_spreadsheet(cells: Iterable[str]) -> bool:
    """A spreadsheet doubles the quotes in a cell, and puts quotes around every such cell."""
    quoted = [cell for cell in cells if '"' in cell]
    return all(map(_QUOTED.fullmatch, quoted)) and any('""' in cell for cell in quoted)


def _warn_once(path: Path, number: int, cause: str) -> None:
    if (path, cause) not in _warned:
        _warned.add((path, cause))
        log.warning("%s:%d, and perhaps later rows: %s", path, number, cause)


def csv_reader(
    column: PositiveInt, encoding: str = "utf-8", contains_header: bool = False
) -> ColumnReader:
    return replace(tsv_reader(column, encoding, contains_header), delimiter=",", quotechar='"')


def tsv_reader(
    column: PositiveInt, encoding: str = "utf-8", contains_header: bool = False
) -> ColumnReader:
    return ColumnReader(encoding, column=column, contains_header=contains_header)
