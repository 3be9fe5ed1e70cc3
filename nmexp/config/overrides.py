"""`-s` and `-v`: the command line as one more document, laid over the file."""

import re
from collections.abc import Sequence

from nmexp.config.document import MAIN, VARS, Document, Entry, Section, fold_key
from nmexp.config.mistakes import COMMAND_LINE, Place
from nmexp.config.parser import parse_loose

_SETTING = re.compile(r"((?P<section>[\w-]+)\.)?(?P<key>[\w-]+) *=(?P<text>.*)", re.DOTALL)


def read_overrides(settings: Sequence[str], variables: Sequence[str]) -> Document:
    """Of two that set the same key, the later wins."""
    document = Document()
    for setting in settings:
        _add(document, setting, f"-s {setting}: expected [section.]key=value.")
    for variable in variables:
        _add(document, f"{VARS}.{variable}", f"-v {variable}: expected name=value.")
    return document


def _add(document: Document, setting: str, complaint: str) -> None:
    found = _SETTING.fullmatch(setting)
    if found is None:
        document.mistakes.append(Place(COMMAND_LINE).mistake(complaint))
        return
    name = found["section"] or MAIN
    key = fold_key(name, found["key"])
    section = document.sections.setdefault(name, Section(Place(COMMAND_LINE, section=name)))
    section.entries[key] = Entry(parse_loose(found["text"]), section.place.at(key))
