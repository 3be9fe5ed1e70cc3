"""A file with its bases and overrides, ready to be built."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from types import MappingProxyType, ModuleType
from typing import TypeVar, cast

from nmexp.config import inheritance
from nmexp.config.builder import Builder, Complete, no_such_section
from nmexp.config.catalog import Catalog, Importer
from nmexp.config.document import CLASS, DEFAULT, MAIN, VARS, Document, is_of_sweep
from nmexp.config.dump import dump
from nmexp.config.effects import effect_of
from nmexp.config.mistakes import ConfigError, Invalid, Mistake, Place, in_reading_order
from nmexp.config.overrides import read_overrides
from nmexp.config.values import Loose, Reference, walk
from nmexp.config.variables import PINNED_TIME, Evaluator
from nmexp.errors import suggest
from nmexp.keys import Effect

Main = TypeVar("Main")

NO_EFFECT = "the key is accepted for Neural Monkey's files, but has no effect."


class IsSweep(ConfigError):
    """The file describes many experiments, and `Grid` reads it."""


def read_config(
    path: Path,
    catalog: Catalog,
    *,
    settings: Sequence[str] = (),
    variables: Sequence[str] = (),
    unused_variables_ok: bool = False,
) -> "Config":
    """Mistakes wait for `build_main`, unless a file is unreadable or past a limit."""
    document = inheritance.read_with_bases(path)
    for name, section in document.sections.items():
        if is_of_sweep(name, section):
            cause = "this file is a sweep. Run it with `nmexp sweep`."
            raise IsSweep([section.place.mistake(cause)])
    may_idle = [VARS] if unused_variables_ok else []
    return Config(path, catalog, document, read_overrides(settings, variables), may_idle)


class Config:
    def __init__(
        self,
        path: Path,
        catalog: Catalog,
        document: Document,
        overrides: Document,
        may_idle: Collection[str],
    ) -> None:
        """In the sections of `may_idle`, an override that changes nothing is no mistake."""
        self.path = path
        self.warnings: list[Mistake] = []  # Filled by a successful `build_main`.
        self._overrides, self._may_idle = overrides, may_idle
        self._document = overrides.over(document)
        self._importer = Importer(self._document.folders)
        self._resolve = partial(catalog.resolve, importer=self._importer)
        inheritance.flatten_sections(self._document)
        inheritance.drop_keys_of_replaced_classes(self._document, self._resolve)
        inheritance.give_output_its_suffix(self._document)
        self._evaluator = Evaluator(self._document)
        self._builder = Builder(self._document, self._evaluator, self._resolve)
        self._is_checked = False

    @property
    def objects(self) -> Mapping[str, object]:
        """The sections built so far, by name."""
        return self._builder.objects

    @property
    def main_keys(self) -> set[str]:
        """Tells what kind of file this is before a schema is chosen."""
        return set(self._document.entries(MAIN))

    @property
    def own_modules(self) -> list[ModuleType]:
        """The user's, from which the file takes classes or functions."""
        return self._importer.modules

    @property
    def used_variables(self) -> set[str]:
        """The names in `[vars]` or from `-v` that the sections built so far use."""
        visited = self._builder.mistakes.keys()
        evaluated = [*self._evaluator.values, *self._evaluator.failures]
        return self._evaluator.variables_used_by(key for key in evaluated if key[0] in visited)

    def peek(self, key: str) -> object:
        """Return a plain value of `[main]` before anything is built, or None if it is wrong."""
        try:
            value = self._document.entry(MAIN, key) and self._evaluator.value(MAIN, key)
        except (Invalid, ConfigError):
            return None
        return value.text if isinstance(value, Loose) else value

    def complete_keys(self, complete: Complete) -> None:
        """Let a function add to the keys of each section, just before it is built."""
        self._builder.complete = complete

    def environment_of(self, key: str) -> dict[str, str]:
        """The environment in which TIME and this key of `[main]` get the same values again."""
        names = self._evaluator.outside_used_by([(MAIN, key)]) - {"TIME"}
        clock = self._evaluator.outside.get("TIME")
        pinned = {name: os.environ[name] for name in sorted(names)}
        return pinned | ({PINNED_TIME: str(clock.value)} if clock else {})

    def build_main(
        self, schema: type[Main], beside: Mapping[str, type] = MappingProxyType({})
    ) -> Main:
        """Build `[main]` as `schema`, with all it refers to, or raise every mistake at once.

        `beside` gives the classes of optional sections that, like `[main]`, need no reference.
        """
        document = self._document
        mistakes = list(document.mistakes)
        for name in document.sections.keys() & {VARS, DEFAULT}:
            mistakes += document.sections[name].mistakes
        if MAIN not in document.sections:
            near = [name for name in document.sections if suggest(name, [MAIN])]
            place = document.sections[near[0]].place if near else Place(str(self.path), 1)
            raise ConfigError([*mistakes, place.mistake("the file has no section [main].")])
        for name, target in beside.items():
            mistakes += self._build_classless(name, target)
        self._builder.build(MAIN, schema)
        mistakes += self._builder.mistakes_under(MAIN)
        # Past a broken value there is no telling what was meant to be used.
        if self._builder.followed_every_value:
            mistakes += (m for m in self.idle_overrides() if m.section not in self._may_idle)
        if mistakes:
            raise ConfigError(mistakes)
        self.warnings = in_reading_order([*self._check_unused(), *self._keys_without_effect()])
        self._is_checked = True
        return cast(Main, self.objects[MAIN])

    def build_alone(self, name: str, target: type) -> None:
        """Build one of `build_main`'s `beside`, where there is no `[main]`."""
        if mistakes := [*self._document.mistakes, *self._build_classless(name, target)]:
            raise ConfigError(mistakes)

    def _build_classless(self, name: str, target: type) -> list[Mistake]:
        """With `class=`, it is an ordinary section that happens to have the name."""
        if name not in self._document.sections or CLASS in self._document.entries(name):
            return []
        self._builder.build(name, target)
        return self._builder.mistakes_under(name)

    def build_section(self, name: str) -> object:
        """One section, shared with all that refer to it. `build_main` then counts it as used."""
        if name not in self.objects:
            if not self._document.is_buildable(name):
                cause = no_such_section(name, self._document)
                raise ConfigError([Place(str(self.path)).mistake(cause)])
            if name not in self._builder.mistakes:
                self._builder.build(name)
            if name not in self.objects:
                raise ConfigError(self._builder.mistakes_under(name))
        return self.objects[name]

    def mistake(self, owner: object, key: str, cause: str) -> Mistake:
        """A mistake found later, at a key of the section that built `owner`, else of `[main]`."""
        name = next((name for name, built in self.objects.items() if built is owner), MAIN)
        if name not in self._document.sections:
            return Place(str(self.path), key=key).mistake(cause)
        return self._document.sections[name].place_of(key).mistake(cause)

    def dump(self) -> str:
        """One INI file that builds equal objects wherever it is read. Call it after building."""
        folders = self._importer.used_folders
        return dump(self._document, self._evaluator, folders, settled=self._is_checked)

    def settings(self, wanted: Callable[[str], bool] = lambda key: True) -> dict[str, object]:
        """The `wanted` keys of a built `[main]`, and all the sections that those lead to.

        Each is named "section.key". No variable is left in a value.
        """
        values = self._evaluator.values
        main = {key: value for (name, key), value in values.items() if name == MAIN and wanted(key)}
        items = (item for value in main.values() for item, _ in walk(value))
        reached = self._builder.reached_from(i.section for i in items if isinstance(i, Reference))
        others = {f"{name}.{key}": each for (name, key), each in values.items() if name in reached}
        return {f"{MAIN}.{key}": value for key, value in main.items()} | others

    def effect_of(self, setting: str) -> Effect:
        """Return what a "section.key" of a section that has been built has an effect on."""
        name, _, key = setting.rpartition(".")
        target = self._builder.targets.get(name)
        return effect_of(target, key) if target else Effect.WEIGHTS

    def _keys_without_effect(self) -> Iterator[Mistake]:
        for name in self._builder.targets:
            for key, entry in self._document.entries(name).items():
                if self.effect_of(f"{name}.{key}") is Effect.NONE:
                    yield entry.place.mistake(NO_EFFECT)

    def _used_sections(self) -> set[str]:
        visited = self._builder.mistakes.keys()
        bases = {base for name in visited for base in self._document.sections[name].bases}
        return {*visited, *bases, VARS, DEFAULT}

    def idle_overrides(self) -> Iterator[Mistake]:
        """An override that changes nothing would pass a baseline off as an ablation."""
        sections, variables = self._used_sections(), self.used_variables
        for name, section in self._overrides.sections.items():
            for key, entry in section.entries.items():
                if name not in sections:
                    hint = suggest(name, sections)
                    yield entry.place.mistake(f"[main] reaches no section [{name}].{hint}")
                elif self.effect_of(f"{name}.{key}") is Effect.NONE:
                    yield entry.place.mistake(NO_EFFECT)
                elif name == VARS and key not in variables:
                    yield entry.place.mistake(
                        f"nothing uses the variable.{suggest(key, variables)}"
                    )

    def _check_unused(self) -> Iterator[Mistake]:
        """Users' constructors may be costly, so what is not used is checked but never called."""
        checker = Builder(self._document, self._evaluator, self._resolve, dry=True)
        checker.objects.update(self.objects)
        used = self._used_sections()
        try:
            for name in self._document.buildable():
                if name not in used:
                    # A file need not use all that its base offers.
                    if (place := self._document.sections[name].place).file == str(self.path):
                        yield place.mistake("the section is not used.")
                    if name not in checker.mistakes:
                        checker.build(name)
            yield from self._evaluator.evaluate_section(VARS)
        except ConfigError as past_limit:
            yield from past_limit.mistakes
        for mistakes in checker.mistakes.values():
            yield from mistakes
        taken = {key for section, key in self._evaluator.values if section != DEFAULT}
        for key, entry in self._document.entries(DEFAULT).items():
            if key not in taken:
                yield entry.place.mistake("no section takes the key.")
