"""Finding the two sides in the files that `nmexp init` is given."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple

from nmexp.data.columns import ColumnReader, csv_reader, is_quoted_by_spreadsheet, tsv_reader
from nmexp.data.json_lines import JsonLinesReader, flat_record
from nmexp.data.parallel import ParallelTexts
from nmexp.data.segments import Role, SegmentReader, file_and_name, has_segments
from nmexp.data.text import Reader, Text
from nmexp.data.tmx import codes_meant, tmx_reader, units
from nmexp.errors import UserError
from nmexp.files import BLOCK_BYTES, SAVE_AS_UTF8, is_device, open_bytes, read_lines

ROWS_LOOKED_AT, MOST_TITLE_ROWS = 2000, 6
USUAL_NAMES = [("source", "target"), ("src", "tgt"), ("src", "trg")]

_CELL = re.compile(r'"(?:[^"]|"")*+"(?=\t|$)|[^\t]+')
_LANGUAGE = re.compile(r"([a-z]{2}|[A-Z]{2})([-_][A-Za-z0-9]+)*")

Format = Literal["TMX", "JSON Lines", "SGML", "lines"]


class Corpus(NamedTuple):
    texts: ParallelTexts
    description: str
    languages: Sequence[str] | None = None  # as the file names them


class _Utf8Reader(Reader):
    remedy = SAVE_AS_UTF8


def plain_text(given: Path, role: Role = "ref") -> Text:
    """Return the text of a file that holds one language."""
    path, name = _checked(given)
    found = _format_of(path)
    if found in ("TMX", "JSON Lines"):
        raise UserError(
            f"{path} is a {found} file, but a sentence on each line is needed here. Give a file "
            "of pairs alone, as in --corpus FILE or --test FILE."
        )
    reader = SegmentReader(role=role, name=name) if found == "SGML" else _Utf8Reader()
    return Text((str(path),), reader)


@dataclass(frozen=True)
class Layout:
    """Says which parts of a file of pairs are the source and the target."""

    columns: Sequence[str] | None = None
    languages: Sequence[str] | None = None

    def corpus(self, files: Sequence[Path]) -> Corpus:
        """`files` are a source and a target, or one file of pairs."""
        if len(files) == 2:
            return _two_files(*files)
        path, name = _checked(files[0])
        readers: list[Reader]
        match _format_of(path):
            case "TMX":
                codes = (code for _, each in islice(units(path), ROWS_LOOKED_AT) for code in each)
                names = self._chosen(path, list(dict.fromkeys(codes)), are_languages=True)
                # The user's "en" must read en-GB too, though the first units have only en-US.
                readers = [tmx_reader(self._as_given(each, at)) for at, each in enumerate(names)]
            case "JSON Lines":
                records = [flat_record(line, path, number) for number, line in _first_lines(path)]
                keys = (key for each in records for key, value in each.items() if _is_text(value))
                names = self._chosen(path, list(dict.fromkeys(keys)))
                readers = [JsonLinesReader(key=each) for each in names]
            case "SGML":
                names = ["source", "reference"]
                readers = [SegmentReader(name="src"), SegmentReader(role="ref", name=name)]
            case "lines":
                names, readers = self._table(path)
        if readers[0] == readers[1]:
            raise UserError(f"{path}: the source and the target are both {names[0]}. Name two.")
        languages = names if all(map(_LANGUAGE.fullmatch, names)) else None
        texts = ParallelTexts([Text((str(path),), reader) for reader in readers])
        return Corpus(texts, f"{path} ({names[0]} to {names[1]})", languages)

    @property
    def _numbers(self) -> list[int] | None:
        columns = self.columns
        return list(map(int, columns)) if columns and all(map(str.isdecimal, columns)) else None

    @property
    def _names(self) -> Sequence[str] | None:
        return self.columns if self.columns and not self._numbers else self.languages

    def _as_given(self, code: str, side: int) -> str:
        return self._names[side] if self._names else code

    def _chosen(self, path: Path, names: list[str], are_languages: bool = False) -> list[str]:
        """Choose two of the file's keys, languages or headings."""
        codes = list(filter(_LANGUAGE.fullmatch, names))
        if found := _both(self._names, names):
            return found
        # Keys such as "source" may hold any language, but "fr" cannot hold German.
        if self._names and (self._names is self.columns or are_languages or len(codes) > 1):
            cause = f"does not have one {' and one '.join(self._names)}"
        elif self._numbers:
            if all(0 < number <= len(names) for number in self._numbers):
                return [names[number - 1] for number in self._numbers]
            cause = f"has {len(names)} texts, counted from 1"
        else:
            for pair in [*(_both(each, names) for each in USUAL_NAMES), codes, names]:
                if pair and len(pair) == 2:
                    return pair
            cause = "does not hold exactly two texts"
        raise UserError(
            f"{path} {cause}. It has: {', '.join(names) or 'none'}. Choose the source and the "
            "target with --columns SOURCE TARGET."
        )

    def _table(self, path: Path) -> tuple[list[str], list[Reader]]:
        lines = _first_lines(path)
        reader = _table_reader(path, [line for _, line in lines])
        rows = [reader.cells(line, path, number) for number, line in lines]
        if sum(len(row) > 1 for row in rows) <= len(rows) / 2:
            raise UserError(
                f"{path} has no pairs with {reader.delimiter!r} between their sides. Give a TSV, "
                "CSV, TMX or JSON Lines file, or else a file for each language."
            )
        header = [cell.strip() for cell in rows[0]]
        has_header = self._is_header(header)
        for (number, _), row in zip(lines[1:MOST_TITLE_ROWS], rows[1:], strict=False):
            if self._is_header(row) and not (has_header or self._numbers):
                raise UserError(
                    f"{path}:{number}: this looks like the header. Remove the lines above it, or "
                    "give the numbers of the columns, as in --columns 1 2."
                )
        if has_header or (self.columns and not self._numbers):
            names = self._chosen(path, header)
            numbers = [header.index(name) + 1 for name in names]
        else:
            numbers = self._numbers or self._first_text_columns(path, rows)
            names = [f"column {number}" for number in numbers]
        if not all(0 < number <= max(map(len, rows)) for number in numbers):
            raise UserError(f"{path} has columns 1 to {max(map(len, rows))}. Choose two of them.")
        return names, [replace(reader, column=each, contains_header=has_header) for each in numbers]

    def _is_header(self, row: list[str]) -> bool:
        has_codes = len(set(filter(_LANGUAGE.fullmatch, row))) > 1
        return has_codes or any(_both(names, row) for names in (self._names, *USUAL_NAMES))

    def _first_text_columns(self, path: Path, rows: list[list[str]]) -> list[int]:
        """Columns of numbers, such as the ids in Tatoeba's downloads, are passed over."""
        filled = (
            [row[at] for row in rows if at < len(row) and row[at].strip()]
            for at in range(max(map(len, rows)))
        )
        numbers = [
            n for n, cells in enumerate(filled, 1) if 2 * sum(map(_is_text, cells)) > len(cells)
        ]
        if len(numbers) < 2:
            raise UserError(f"{path} lacks two columns of words. Choose some with --columns 1 2.")
        first, second, *_ = numbers
        if self.languages and self.languages[0] != self.languages[1]:
            source, target = self.languages
            if re.search(
                rf"\b{re.escape(target)}\W{re.escape(source)}\b", path.name.replace("_", "-")
            ):
                raise UserError(
                    f"The name of {path} suggests that {target} comes first, but the file does not "
                    f"say. To translate from {source}, add --columns {second} {first} if that is "
                    f"so, or else --columns {first} {second}."
                )
        return [first, second]


def _table_reader(path: Path, lines: list[str]) -> ColumnReader:
    if ".csv" in map(str.lower, path.suffixes):
        # Spreadsheets write semicolons where the comma is the decimal mark.
        in_all = (each for each in "\t;" if all(each in line for line in lines))
        return replace(csv_reader(1), delimiter=next(in_all, ","))
    is_quoted = is_quoted_by_spreadsheet(cell for line in lines for cell in _CELL.findall(line))
    return replace(tsv_reader(1), quotechar='"' if is_quoted else None)


def _two_files(source: Path, target: Path) -> Corpus:
    if _checked(source)[0].samefile(_checked(target)[0]):
        raise UserError(
            f"{source} is both the source and the target. If it holds pairs, give it once, as in "
            "--corpus FILE or --test FILE."
        )
    texts = ParallelTexts([plain_text(source, "src"), plain_text(target, "ref")])
    return Corpus(texts, f"{source} and {target}")


def _checked(given: Path) -> tuple[Path, str | None]:
    path, name = file_and_name(given)
    if is_device(path):
        raise UserError(f"{path} can be read only once. Save it as a file first.")
    first, *others = Text((str(path),)).paths()
    if others:
        raise UserError(f"{path} matches {first} and {others[0]}. Join them into one file.")
    return first, name


def _format_of(path: Path) -> Format:
    with open_bytes(path) as stream:
        # XML may be in UTF-16, whose ASCII is plain once the zeros are gone.
        head = stream.read(BLOCK_BYTES).replace(b"\0", b"").decode("ascii", "ignore").lstrip()
    if path.stat().st_size == 0:
        raise UserError(f"{path} is empty. Give a file with a sentence or a pair on each line.")
    if head.startswith("<") and re.search(r"<tmx[\s>]", head):
        return "TMX"
    if re.match(r'(\[\s*)?\{\s*"', head) or ".jsonl" in path.suffixes:
        return "JSON Lines"
    return "SGML" if has_segments(head.split("\n")) else "lines"


def _first_lines(path: Path) -> list[tuple[int, str]]:
    numbered = enumerate(read_lines(path), 1)
    return list(islice((each for each in numbered if each[1].strip()), ROWS_LOOKED_AT))


def _both(wanted: Sequence[str] | None, names: Sequence[str]) -> list[str] | None:
    """Return the file's spellings of the two wanted names, if it has both."""
    found = [codes_meant(each, names) for each in wanted or ()]
    return [each[0] for each in found] if found and all(found) else None


def _is_text(value: object) -> bool:
    return isinstance(value, str) and any(map(str.isalpha, value))
