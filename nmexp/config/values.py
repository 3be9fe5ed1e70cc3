"""Values as a file writes them, and their way back to text.

A value is None, a bool, a number, a str, a list or tuple of values, or one of the classes here.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from nmexp.config.mistakes import Mistake


@dataclass(frozen=True)
class Symbol:
    """`module.name`"""

    dotted: str


@dataclass(frozen=True)
class Reference:
    """`<section>` or `<section.attribute>`"""

    section: str
    attributes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Variable:
    """`$name`, or `%(name)s` for a sibling: another key of the same section."""

    name: str
    is_sibling: bool = False


@dataclass(frozen=True)
class Field:
    """`{name!conversion:spec}` in a string."""

    variable: Variable
    formatting: str = ""


@dataclass(frozen=True)
class Template:
    """A string that has fields."""

    parts: tuple[str | Field, ...]


@dataclass(frozen=True)
class Loose:
    """Unquoted text from the command line or the environment.

    `2027` may be a directory or a number, so each parameter takes the reading that fits its type.
    """

    text: str
    parsed: object  # The text itself, if it spells no value.
    readings: set[Literal["text", "parsed"]] = field(default_factory=set, compare=False)

    @property
    def prints_alike(self) -> bool:
        """Whether both readings give the same characters inside a string."""
        return is_scalar(self.parsed) and str(self.parsed) == self.text


@dataclass(frozen=True)
class Broken:
    """A value with a syntax error. It keeps its key from being reported as missing."""

    first_line: str
    mistake: Mistake


def is_scalar(value: object) -> bool:
    return value is None or isinstance(value, int | float | str)


def parsed(value: object) -> object:
    """The value, with loose text read as what it spells."""
    return value.parsed if isinstance(value, Loose) else value


def walk(value: object) -> Iterator[tuple[object, int]]:
    """The value and everything in it, in order, each with the number of brackets around it."""
    pending = [(value, 0)]
    while pending:
        value, depth = pending.pop()
        yield value, depth
        if isinstance(value, Loose):
            pending.append((value.parsed, depth))
        elif isinstance(value, list | tuple):
            pending += [(item, depth + 1) for item in reversed(value)]


def render(value: object, *, settled: bool = False) -> str:
    """INI text that parses back to the value. `settled` says that no new reading will be taken."""
    match value:
        case str():
            return f'"{_escape(value)}"'
        case Template(parts):
            return '"' + "".join(map(_render_part, parts)) + '"'
        case list() | tuple():
            items = ", ".join([render(item, settled=settled) for item in value])
            return f"[{items}]" if isinstance(value, list) else f"({items})"
        case Symbol(dotted):
            return dotted
        case Reference(section, attributes):
            return "<" + ".".join((section, *attributes)) + ">"
        case Variable(name, is_sibling):
            return f"%({name})s" if is_sibling else f"${name}"
        case Loose():
            return _render_loose(value, settled)
        case Broken(first_line):
            return first_line
    return repr(value)


def _render_loose(loose: Loose, settled: bool) -> str:
    if loose.parsed != loose.text and (not settled or len(loose.readings) > 1):
        return "~" + render(loose.text)
    is_parsed = "parsed" in loose.readings if loose.readings else loose.prints_alike
    return render(loose.parsed if is_parsed else loose.text, settled=settled)


def _render_part(part: str | Field) -> str:
    if isinstance(part, str):
        return _escape(part)
    if part.variable.is_sibling:
        return render(part.variable)
    return "{" + part.variable.name + part.formatting + "}"


def _escape(text: str) -> str:
    doubled = text.replace("{", "{{").replace("}", "}}").replace("%", "%%")
    return "".join(
        letter if letter.isprintable() and letter != '"' else f"{{U+{ord(letter):04X}}}"
        for letter in doubled
    )
