"""Building sections into objects, each once, and noting every mistake on the way."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from inspect import isfunction
from typing import Any

from nmexp.config.catalog import Resolve
from nmexp.config.document import CLASS, DEFAULT, EXTENDS, MAIN, Document, Entry
from nmexp.config.graph import reachable
from nmexp.config.limits import MAX_DEPTH, MAX_MISTAKES
from nmexp.config.mistakes import ConfigError, Invalid, Mistake, describe_crash, describe_cycle
from nmexp.config.signatures import ANY_KEYS, Signature, Target, signature_of, target_of
from nmexp.config.typecheck import UNBUILT, TypeChecker
from nmexp.config.values import Broken, Reference, Symbol, render, walk
from nmexp.config.variables import Evaluator
from nmexp.errors import SettingError, suggest
from nmexp.keys import GIVEN_KEYS, Incidental

Complete = Callable[[Target, dict[str, Any]], dict[str, Any]]


class Builder:
    def __init__(
        self, document: Document, evaluator: Evaluator, resolve: Resolve, *, dry: bool = False
    ) -> None:
        """A dry builder checks sections without calling their constructors."""
        self.objects: dict[str, object] = {}
        self.mistakes: dict[str, list[Mistake]] = {}  # Of every section visited.
        self.targets: dict[str, Target] = {}
        self.followed_every_value = True
        self.complete: Complete = lambda target, keys: keys
        self._document = document
        self._evaluator = evaluator
        self._resolve = resolve
        self._dry = dry
        self._checker = TypeChecker(self._fetch)
        self._needs: defaultdict[str, set[str]] = defaultdict(set)
        self._blocked: set[str] = set()  # Sections that need one that was not built.
        self._trail: list[str] = []
        self._all_mistakes: set[Mistake] = set()

    def build(self, name: str, target: Target | None = None) -> None:
        """Build a section after those it refers to. `target` takes the place of `class=`."""
        self.objects.pop(name, None)
        self.mistakes[name] = []
        self._note(name, self._document.sections[name].mistakes)
        if self._document.sections[name].lost_its_base:
            self.followed_every_value = False
        self._trail.append(name)
        try:
            target = target or self._target(name)
            self.targets |= {name: target} if target else {}
            signature = signature_of(target) if target else ANY_KEYS
            entries = self._entries(name, signature)
            self._check_keys(name, entries, signature)
            arguments = self._arguments(name, entries, signature)
        finally:
            self._trail.pop()
        if target and not (self.mistakes[name] or name in self._blocked or self._dry):
            self._construct(name, target, arguments)

    def reached_from(self, names: Iterable[str]) -> set[str]:
        return reachable(names, self._needs)

    def mistakes_under(self, name: str) -> list[Mistake]:
        visited = sorted(self.reached_from([name]) & self.mistakes.keys())
        return [mistake for section in visited for mistake in self.mistakes[section]]

    def _target(self, name: str) -> Target | None:
        section = self._document.sections[name]
        if entry := self._document.entry(name, CLASS):
            try:
                return target_of(self._evaluator.value(name, CLASS), self._resolve)
            except Invalid as error:
                self._note(name, error.mistakes(entry.place))
        elif not section.lost_its_base:
            for key, entry in section.entries.items():
                if hint := suggest(key, (CLASS, EXTENDS)):
                    self._note(name, [entry.place.mistake(f"the section has no class.{hint}")])
                    return None
            self._note(name, [section.place_of(CLASS).mistake("the key is missing.")])
        return None

    def _entries(self, name: str, signature: Signature) -> dict[str, Entry]:
        defaults = self._document.entries(DEFAULT)
        entries = {key: entry for key, entry in defaults.items() if key in signature.annotations}
        entries |= self._document.entries(name)
        if name != MAIN:
            entries.pop(CLASS, None)
        return entries

    def _check_keys(self, name: str, entries: dict[str, Entry], signature: Signature) -> None:
        section = self._document.sections[name]
        hints = set()
        for key, entry in entries.items():
            if not signature.takes(key):
                hint = suggest(key, [*signature.annotations, EXTENDS])
                hints.add(hint)
                if not isinstance(entry.value, Broken):
                    advice = hint or f" It takes: {', '.join(signature.annotations) or 'none'}."
                    self._note(name, [entry.place.mistake(f"the section has no such key.{advice}")])
        if section.lost_its_base or suggest(EXTENDS, [EXTENDS]) in hints:
            return
        given = entries.keys() | _implied_arguments(name, signature).keys()
        for key in signature.required:
            # A key offered for a misspelt one is not reported again as missing.
            if key not in given and suggest(key, [key]) not in hints:
                self._note(name, [section.place_of(key).mistake("the key is missing.")])

    def _arguments(
        self, name: str, entries: dict[str, Entry], signature: Signature
    ) -> dict[str, object]:
        arguments = _implied_arguments(name, signature)
        for key, entry in entries.items():
            try:
                value = self._evaluator.value(name, key)
            except Invalid as error:
                self.followed_every_value = False
                self._note(name, error.mistakes(entry.place))
                continue
            self._build_references(name, value)
            try:
                arguments[key] = self._checker.fit(value, signature.annotations.get(key, object))
            except Invalid as error:
                self._note(name, error.mistakes(entry.place))
        return arguments

    def _build_references(self, name: str, value: object) -> None:
        """Done ahead of the type check, so that the stack holds one value's nesting at a time."""
        for item, _ in walk(value):
            if isinstance(item, Reference) and self._document.is_buildable(item.section):
                self._needs[name].add(item.section)
                is_new = item.section not in self.mistakes and item.section not in self.objects
                if is_new and len(self._trail) <= MAX_DEPTH:
                    self.build(item.section)

    def _fetch(self, value: Symbol | Reference) -> object:
        if isinstance(value, Symbol):
            return self._resolve(value.dotted)
        name = value.section
        if name in self._trail:
            cycle = describe_cycle(self._trail, name)
            raise Invalid(f"sections refer to each other in a cycle: {cycle}.")
        if not self._document.is_buildable(name):
            self.followed_every_value = False
            raise Invalid(no_such_section(name, self._document))
        if name in self.objects:
            return _follow_attributes(self.objects[name], value)
        if name not in self.mistakes:
            raise Invalid(f"sections refer to each other more than {MAX_DEPTH} deep.")
        self._blocked.add(self._trail[-1])
        return UNBUILT

    def _construct(self, name: str, target: Target, arguments: dict[str, object]) -> None:
        section = self._document.sections[name]
        try:
            built = self.objects[name] = target(**self.complete(target, arguments))
            module = built.__module__ if isfunction(built) else type(built).__module__
            if not module.startswith("nmexp.") and hasattr(built, "__dict__"):
                # Where it keeps them is its own business, but fingerprints must see its keys.
                with suppress(TypeError):
                    vars(built)[GIVEN_KEYS] = arguments
        except SettingError as error:
            self._note(name, [section.place_of(key).mistake(why) for key, why in error.problems])
        except (Exception, SystemExit) as error:
            self._note(name, [section.place.mistake(describe_crash(error))])

    def _note(self, name: str, mistakes: list[Mistake]) -> None:
        self.mistakes[name] += mistakes
        self._all_mistakes.update(mistakes)
        if len(self._all_mistakes) > MAX_MISTAKES:
            raise ConfigError(sorted(self._all_mistakes, key=str))


def no_such_section(name: str, document: Document) -> str:
    return f"there is no section [{name}] to build.{suggest(name, document.buildable())}"


def _implied_arguments(name: str, signature: Signature) -> dict[str, object]:
    is_named = signature.annotations.get("name") in (str, str | None, Incidental[str])
    keeps_default = name == MAIN and "name" not in signature.required
    return {"name": name} if is_named and not keeps_default else {}


def _follow_attributes(thing: object, reference: Reference) -> object:
    for attribute in reference.attributes:
        try:
            thing = getattr(thing, attribute)
        except AttributeError:
            hint = suggest(attribute, (name for name in dir(thing) if not name.startswith("_")))
            raise Invalid(
                f"{render(reference)}: there is no attribute {attribute}.{hint}"
            ) from None
        except Exception as error:
            raise Invalid(f"{render(reference)}: {describe_crash(error)}") from error
    return thing
