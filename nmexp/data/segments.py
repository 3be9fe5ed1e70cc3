"""Test sets in which each sentence is a <seg> element: NIST's SGML, and WMT's and IWSLT's XML."""

import html
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from nmexp.data.text import Reader, as_one_line
from nmexp.errors import UserError
from nmexp.files import read_lines

Role = Literal["src", "ref", "hyp"]
ROLES: dict[str, Role] = {"srcset": "src", "refset": "ref", "tstset": "hyp"}
ROLES |= {role: role for role in ROLES.values()}

# SGML is not well-formed XML: it has bare ampersands and unquoted attributes.
_OPENING = re.compile(r"\s*<(\?xml|!doctype|!--|mteval|(src|ref|tst|data)set|doc|seg)\b", re.I)
_SEGMENT = re.compile(r"<seg[\s>]", re.I)
_TAG = re.compile(
    rf"""<!--.*?-->|<(doc|seg|{"|".join(ROLES)})((?:\s(?:"[^"<]*"|[^<>"])*)?)>""", re.I | re.S
)
_SEGMENT_END = re.compile(r"</seg\s*>|<seg[\s>]|\Z", re.I)
_ATTRIBUTE = re.compile(r"""(\w+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s/]+))""")
_ENTITY = re.compile(r"&(amp|lt|gt|quot|apos|#\d{1,7}|#x[0-9a-fA-F]{1,6});")


class Segment(NamedTuple):
    document: str
    id: str
    text: str


def read_test_set(paths: Sequence[Path], references: int) -> list[list[str]]:
    """Return each file's lines or, if it has segments, those. FILE#NAME chooses a file's text."""
    texts, first = [], None
    for at, given in enumerate(paths):
        path, name = file_and_name(given)
        lines = list(read_lines(path))
        if name is not None or has_segments(lines):
            segments = segments_of(lines, path, "ref" if at < references else "hyp", name)
            first = first or segments
            lines = [each.text for each in _in_order_of(first, segments, path)]
        texts.append(lines)
    return texts


def file_and_name(path: Path) -> tuple[Path, str | None]:
    """Split test.xml#A into the file and the name of one of its texts."""
    file, _, name = str(path).rpartition("#")
    return (Path(file), name) if Path(file).is_file() and not path.exists() else (path, None)


def has_segments(lines: Sequence[str]) -> bool:
    first = next(filter(str.strip, lines), "")
    return bool(_OPENING.match(first)) and any(map(_SEGMENT.search, lines))


def segments_of(lines: Iterable[str], path: Path, role: Role, name: str | None) -> list[Segment]:
    """Return the file's text in that role. `name` chooses among several translators or systems."""
    versions = _versions("\n".join(lines), path)
    if not versions:
        raise UserError(f"{path} has no <seg> elements. Give a test set in SGML or XML.")
    names = list(versions)
    if name is not None:
        names = [each for each in names if name in each]
    elif len({kind for kind, _ in names}) > 1:
        names = [each for each in names if each[0] == role]
    if len(names) != 1:
        choices = ", ".join(dict.fromkeys(author or kind for kind, author in versions))
        raise UserError(
            f"{path} holds these texts: {choices}. Choose one, as in {path}#"
            f"{choices.rpartition(', ')[2]}, or with name= in an INI file's reader."
        )
    return versions[names[0]]


def _versions(text: str, path: Path) -> dict[tuple[str, str], list[Segment]]:
    """Return the segments by their role and their translator or system."""
    versions: dict[tuple[str, str], list[Segment]] = {}
    role, author, document, at = "", "", "", 0
    while tag := _TAG.search(text, at):
        at, element = tag.end(), (tag[1] or "").lower()
        keys = {key.lower(): "".join(value) for key, *value in _ATTRIBUTE.findall(tag[2] or "")}
        if element in ROLES:
            authors = (
                keys[key] for key in ("translator", "system", "sysid", "refid") if key in keys
            )
            role, author = ROLES[element], next(authors, "")
        elif element == "doc":
            document, author = keys.get("docid") or keys.get("id", ""), keys.get("sysid", author)
        elif element == "seg":
            content = ""
            if not tag[2].endswith("/"):
                end = _SEGMENT_END.search(text, at)
                if not end or not end[0].startswith("</"):
                    line = text.count("\n", 0, at) + 1
                    raise UserError(f"{path}:{line}: this <seg> is never closed. Add </seg>.")
                content, at = text[at : end.start()], end.end()
            content = as_one_line(_ENTITY.sub(lambda found: html.unescape(found[0]), content))
            segment = Segment(document, keys.get("id", ""), content.strip(" \t"))
            versions.setdefault((role, author), []).append(segment)
    return versions


def _in_order_of(first: list[Segment], others: list[Segment], path: Path) -> list[Segment]:
    """Match segments by document and id, since systems may write the documents in any order."""
    by_place = {each[:2]: each for each in others}
    places = [each[:2] for each in first]
    if len(by_place) < len(others) or len(set(places)) < len(places):
        return others  # Without distinct ids, only the order can match them.
    for document, number in places:
        if (document, number) not in by_place:
            raise UserError(
                f"{path} lacks segment {number} of the document {document}. Give files of one "
                "test set, each with all of its segments."
            )
    return [by_place[place] for place in places]


@dataclass(frozen=True, kw_only=True)
class SegmentReader(Reader):
    """Of a file with several texts, it reads the `role`, or the translator or system `name`."""

    role: Role = "src"
    name: str | None = None
    remedy = "Save the file as UTF-8, or set encoding= in its reader."

    def place(self, row: int) -> str:
        return f"segment {row + 1:,}"

    def lines(self, path: Path) -> Iterator[str]:
        return (each.text for each in segments_of(super().lines(path), path, self.role, self.name))
