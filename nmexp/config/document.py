"""An INI file as sections of unevaluated values, and how one is laid over another."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from nmexp.config.mistakes import Mistake, Place
from nmexp.config.values import parsed

MAIN = "main"
VARS = "vars"
DEFAULT = "DEFAULT"

CLASS = "class"
EXTENDS = "extends"
PYTHON_PATH = "python_path"


@dataclass(frozen=True)
class Entry:
    value: object
    place: Place
    # Written for a class that has since been replaced, so the new one need not take it.
    for_other_class: bool = False


@dataclass
class Section:
    place: Place
    entries: dict[str, Entry] = field(default_factory=dict)
    mistakes: list[Mistake] = field(default_factory=list)
    bases: tuple[str, ...] = ()
    lost_its_base: bool = False

    def place_of(self, key: str) -> Place:
        """The key's line, or the section's if the key is not written."""
        return self.entries[key].place if key in self.entries else self.place.at(key)

    def over(self, base: "Section") -> "Section":
        """This section with the keys of `base` that it does not set itself."""
        inherited = base.entries
        old, new = inherited.get(CLASS), self.entries.get(CLASS)
        if old and new and old.value != parsed(new.value):
            inherited = {key: replace(was, for_other_class=True) for key, was in inherited.items()}
        return replace(
            self, entries=inherited | self.entries, mistakes=base.mistakes + self.mistakes
        )


@dataclass
class Document:
    sections: dict[str, Section] = field(default_factory=dict)
    mistakes: list[Mistake] = field(default_factory=list)  # Those outside any section.
    folders: list[Path] = field(default_factory=list)  # Where users' own modules may lie.
    output_suffix: str = ""

    def entries(self, section: str) -> dict[str, Entry]:
        return self.sections[section].entries if section in self.sections else {}

    def entry(self, section: str, key: str) -> Entry | None:
        return self.entries(section).get(key) or self.entries(DEFAULT).get(key)

    def buildable(self) -> list[str]:
        """The sections that stand for objects."""
        return [name for name in self.sections if name not in (MAIN, VARS, DEFAULT)]

    def over(self, base: "Document") -> "Document":
        sections = base.sections | self.sections
        for name in base.sections.keys() & self.sections.keys():
            own, inherited = self.sections[name], base.sections[name]
            # A missing key is best added where the section has a line, and that is never argv.
            place = own.place if own.place.line else inherited.place
            sections[name] = replace(own.over(inherited), place=place)
        return Document(
            sections,
            base.mistakes + self.mistakes,
            self.folders + base.folders,
            "" if "output" in self.entries(MAIN) else base.output_suffix + self.output_suffix,
        )


def fold_key(section: str, key: str) -> str:
    """Keys ignore case. Variables keep theirs, so that one can stand in for the environment's."""
    return key if section == VARS else key.lower()
