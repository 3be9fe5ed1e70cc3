"""The grammar of one value."""

import math
import re
from itertools import groupby

from nmexp.config.limits import MAX_DEPTH, MAX_FORMAT_DIGITS
from nmexp.config.values import Field, Loose, Reference, Symbol, Template, Variable
from nmexp.errors import suggest

_CONSTANTS = {"True": True, "False": False, "None": None}
_CLOSERS = {"[": "]", "(": ")"}

_NAME = r"[^\W\d]\w*"
_INTEGER = re.compile(r"-?[0-9]+")
_FLOAT = re.compile(r"-?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
_SYMBOL = re.compile(rf"{_NAME}(\.{_NAME})+")
_REFERENCE = re.compile(rf"<([\w-]+(\.{_NAME})*)>")
_VARIABLE = re.compile(r"\$(\w+)|%\((\w+)\)s")

_WORD = re.compile(r'%\(\w+\)s|[^\s,;#"()\[\]]+')
_LOOSE_WORD = re.compile(r'[^,"()\[\]]+')
_SPACE = re.compile(r"\s*")
_SPACE_AND_COMMENTS = re.compile(r"(?:\s|[;#].*)*+")
_END_OF_LINE = re.compile(r"[^\S\n]*([;#].*)?$", re.MULTILINE)
_INNER_STRING = re.compile(r'(~?)"([^"\n]*)"')
# Outside brackets a string may hold quotes, since Neural Monkey reads up to the last one.
_OUTER_STRING = re.compile(r'(~?)"(.*?)"(?=[^\S\n]*(?:[;#]|$))', re.MULTILINE)
_STRING_PART = re.compile(
    r"""(?P<doubled>\{\{|\}\}|%%)
      | \{U\+(?P<code>(10|[0-9A-F])?[0-9A-F]{4})\}
      | \{(?P<name>\w+)(?P<formatting>(![rsa])?(:[^{}"]*)?)\}
      | %\((?P<sibling>\w+)\)s
      | (?P<plain>[^{}%]+|%)
      | [{}]""",
    re.VERBOSE,
)


class ParseError(Exception):
    def __init__(self, cause: str, lines_down: int) -> None:
        super().__init__(cause)
        self.lines_down = lines_down


def parse_value(text: str) -> tuple[object, int]:
    """The value that `text` starts with, and the number of lines it takes."""
    parser = _Parser(text, loose=False)
    if parser.take(_END_OF_LINE):
        raise parser.error('the value is missing. Write None or "" for nothing.')
    value = parser.value(depth=0)
    if not parser.take(_END_OF_LINE):
        rest = parser.rest_of_line()
        advice = " Write numbers as 8000 or 0.9." if re.match(r",\d", rest) else ""
        raise parser.error(f"unexpected {rest!r} after the value.{advice}")
    return value, parser.lines_down() + 1


def parse_loose(text: str) -> object:
    """Text from the command line or the environment, where quotes are optional."""
    parser = _Parser(text.strip(), loose=True)
    try:
        value = parser.value(depth=0)
    except ParseError:
        return Loose(text, text)
    if parser.position < len(parser.text):
        return Loose(text, text)
    return value if isinstance(value, str | Template) else Loose(text, value)


class _Parser:
    def __init__(self, text: str, *, loose: bool) -> None:
        self.text = text
        self.loose = loose
        self.position = 0

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self.text, self.position):
            self.position = found.end()
        return found

    def rest_of_line(self) -> str:
        return self.text[self.position :].partition("\n")[0].strip()[:40]

    def lines_down(self) -> int:
        return self.text.count("\n", 0, self.position)

    def error(self, cause: str) -> ParseError:
        lines_down = self.lines_down()
        # One lost quote turns the rest of its line inside out.
        if self.text.split("\n")[lines_down].count('"') % 2:
            cause = "a quote is not closed on this line."
        return ParseError(cause, lines_down)

    def value(self, depth: int) -> object:
        if self._next() in _CLOSERS:
            return self._items(depth + 1)
        if string := (not depth and self.take(_OUTER_STRING)) or self.take(_INNER_STRING):
            content = self._string(string[2])
            if not string[1]:
                return content
            if self.loose or not isinstance(content, str):
                raise self.error('~"text" cannot hold variables.')
            return parse_loose(content)
        if self.loose and depth and (word := self.take(_LOOSE_WORD)):
            return parse_loose(word[0].strip())
        if word := self.take(_WORD):
            return self._word(word[0])
        raise self.error(f"expected a value, not {self.rest_of_line()!r}.")

    def _next(self) -> str:
        return self.text[self.position : self.position + 1]

    def _items(self, depth: int) -> object:
        if depth > MAX_DEPTH:
            raise self.error(f"brackets are nested more than {MAX_DEPTH} deep.")
        start, opener = self.position, self._next()
        closer = _CLOSERS[opener]
        self.position += 1
        items: list[object] = []
        after_item = False
        while self.take(_SPACE if self.loose else _SPACE_AND_COMMENTS) and self._next() != closer:
            if not self._next():
                self.position = start
                raise self.error(f"the bracket {opener} is not closed.")
            if self._next() == ",":
                self.position += 1
                after_item = False
            elif after_item:
                raise self.error(f"expected a comma or {closer} before {self.rest_of_line()!r}.")
            else:
                items.append(self.value(depth))
                after_item = True
        self.position += 1
        return items if opener == "[" else tuple(items)

    def _word(self, word: str) -> object:
        if word in _CONSTANTS:
            return _CONSTANTS[word]
        if _FLOAT.fullmatch(word):
            if math.isinf(float(word)) or len(word) > 1000:
                raise self.error("the number is too large.")
            return int(word) if _INTEGER.fullmatch(word) else float(word)
        if variable := _VARIABLE.fullmatch(word):
            return Variable(variable[1] or variable[2], is_sibling=not variable[1])
        if reference := _REFERENCE.fullmatch(word):
            section, *attributes = reference[1].split(".")
            return Reference(section, tuple(attributes))
        if _SYMBOL.fullmatch(word):
            return Symbol(word)
        advice = ' Write "text", <section>, $variable or module.Name.'
        if word.startswith(tuple("“”„‘’'«")):
            advice = ' Put text in straight double quotes: "text".'
        raise self.error(f"{word[:40]} is not a value.{suggest(word, _CONSTANTS) or advice}")

    def _string(self, content: str) -> str | Template:
        parts: list[str | Field] = []
        pieces = map(self._string_part, _STRING_PART.finditer(content))
        for is_text, group in groupby(pieces, lambda piece: isinstance(piece, str)):
            run = list(group)
            parts += ["".join(map(str, run))] if is_text else run
        if any(isinstance(part, Field) for part in parts):
            return Template(tuple(parts))
        return parts[0] if parts and isinstance(parts[0], str) else ""

    def _string_part(self, part: re.Match[str]) -> str | Field:
        if part["plain"] or part["doubled"]:
            return part["plain"] or part["doubled"][0]
        if part["code"]:
            return chr(int(part["code"], 16))
        if part["sibling"]:
            return Field(Variable(part["sibling"], is_sibling=True))
        if not part["name"]:
            raise self.error("braces hold a variable, as {name} or {name:.2f}. Double a plain one.")
        if any(len(run) > MAX_FORMAT_DIGITS for run in re.findall(r"\d+", part["formatting"])):
            raise self.error(f"a width or precision has at most {MAX_FORMAT_DIGITS} digits.")
        return Field(Variable(part["name"]), part["formatting"])
