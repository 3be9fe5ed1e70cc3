"""A reader of one language of a TMX file, in which translation memories are exchanged."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nmexp.data.text import Reader, as_one_line
from nmexp.errors import UserError, require
from nmexp.files import open_bytes

XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
FORMATTING = frozenset(["bpt", "ept", "it", "ph", "ut"])  # These hold the original file's markup.


@dataclass(frozen=True, kw_only=True)
class TmxReader(Reader):
    language: str

    def place(self, row: int) -> str:
        return f"unit {row + 1:,}"

    def lines(self, path: Path) -> Iterator[str]:
        seen: dict[str, None] = {}
        chosen: dict[tuple[str, ...], list[str]] = {}  # Most units have the same languages.
        for line, segments in units(path):
            if (languages := tuple(segments)) not in chosen:
                seen |= dict.fromkeys(languages)
                chosen[languages] = codes_meant(self.language, languages)
            if len(codes := chosen[languages]) > 1:
                raise UserError(
                    f"{path}:{line}: {self.language} could be {' or '.join(codes)}. Name one."
                )
            yield as_one_line(_text(segments[codes[0]])).strip(" \t") if codes else ""
        if not any(chosen.values()):
            raise UserError(
                f"{path} has no text in {self.language}. Name one of its languages: "
                f"{', '.join(seen)}."
            )


def tmx_reader(language: str) -> TmxReader:
    """`language="en"` also reads en-US. A unit that lacks the language gives a blank line."""
    require(("language", language, "must not be empty."))
    return TmxReader(language=language)


def codes_meant(language: str, codes: Collection[str]) -> list[str]:
    """Return the code that is `language` or, if there is none, those that are varieties of it."""
    wanted, *spellings = (each.lower().replace("_", "-") for each in (language, *codes))
    spelled = list(zip(codes, spellings, strict=True))
    same = [code for code, spelling in spelled if spelling == wanted]
    return same or [code for code, spelling in spelled if spelling.startswith(f"{wanted}-")]


def units(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield each translation unit's line, and its <seg> elements by language."""
    from lxml import etree

    unit = None
    with open_bytes(path) as stream:
        try:
            for _, unit in etree.iterparse(stream, tag="{*}tu", resolve_entities="internal"):
                segments: dict[str, Any] = {}
                for segment in unit.iter("{*}seg"):
                    variant = segment.getparent()
                    segments.setdefault(variant.get(XML_LANG) or variant.get("lang", ""), segment)
                yield unit.sourceline, segments
                while unit.getprevious() is not None:  # The tree must not grow with the file.
                    del unit.getparent()[0]
        except etree.XMLSyntaxError as error:
            cause = " ".join(error.msg.split())
            raise UserError(
                f"{path}:{error.lineno}: the file is not well-formed XML ({cause}). Mend that "
                "line, or export the file again."
            ) from None
    if unit is None:
        raise UserError(f"{path} has no <tu> elements. Give a TMX file with translation units.")


def _text(element: Any) -> str:
    text: str = element.text or ""
    for child in element:
        # A comment's tag is not a string.
        if isinstance(child.tag, str) and child.tag.rpartition("}")[2] not in FORMATTING:
            text += _text(child)
        text += child.tail or ""
    return text
