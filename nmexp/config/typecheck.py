"""Turning an evaluated value into the argument that an annotation asks for."""

from collections.abc import Callable, Collection, Iterable, MutableSequence, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from nmexp.config.mistakes import Invalid, map_all
from nmexp.config.values import Loose, Reference, Symbol, is_scalar, render
from nmexp.errors import suggest
from nmexp.ranges import Range

UNBUILT = object()  # Stands for a section that was not built. It fits anywhere.

_SEQUENCES = (list, tuple, Sequence, MutableSequence, Collection, Iterable)
_WORDS = {
    int: "a whole number",
    float: "a number",
    bool: "True or False",
    str: "text",
    Path: "a path",
    NoneType: "None",
    Callable: "a function",
    Any: "anything",
}


class _WrongKind(Invalid):
    """The value is not even of the right kind, so another member of a union may fit it."""


@dataclass(frozen=True)
class TypeChecker:
    fetch: Callable[[Symbol | Reference], object]

    def fit(self, value: object, annotation: Any) -> object:
        """The argument for a parameter, or `Invalid`."""
        if isinstance(value, Loose):
            return self._settle(value, annotation)
        thing = self._fetch(value, annotation)
        if thing is UNBUILT:
            return thing
        near_misses = []
        # An exact match goes first, so that `float | int` leaves 3 an int, and a pair that may
        # hold a Python name is not taken for a sequence of texts.
        exact = type(thing)
        for option in sorted(_options(annotation), key=lambda o: (get_origin(o) or o) is not exact):
            try:
                return self._fit_option(thing, option)
            except _WrongKind:
                pass
            except Invalid as error:
                near_misses.append(error)
        if near_misses:
            raise near_misses[0]
        hint = suggest(thing, _choices(annotation)) if isinstance(thing, str) else ""
        raise _WrongKind(f"expected {describe(annotation)}, not {_show(value, thing)}.{hint}")

    def _fetch(self, value: object, annotation: Any) -> object:
        if not isinstance(value, Symbol | Reference):
            return value
        try:
            return self.fetch(value)
        except Invalid as error:
            if isinstance(value, Symbol) and str in map(_kind, _options(annotation)):
                raise Invalid(f"{error} If it is text, put it in double quotes.") from None
            raise

    def _settle(self, loose: Loose, annotation: Any) -> object:
        """Prefer the value that the text spells, and fall back on the text."""
        wants_data = all(_is_data(option) for option in _options(annotation))
        if wants_data and isinstance(loose.parsed, Symbol):  # `run.v2` must not import run.py.
            return self._as_text(loose, annotation)
        try:
            argument = self.fit(loose.parsed, annotation)
        except Invalid as error:
            is_out_of_range = is_scalar(loose.parsed) and not isinstance(error, _WrongKind)
            if is_out_of_range or (isinstance(loose.parsed, Reference) and not wants_data):
                raise
            try:
                return self._as_text(loose, annotation)
            except Invalid:
                raise error from None
        loose.readings.add("parsed")
        return argument

    def _as_text(self, loose: Loose, annotation: Any) -> object:
        argument = self.fit(loose.text, annotation)
        loose.readings.add("text")
        return argument

    def _fit_option(self, thing: Any, option: Any) -> object:
        kind, arguments = get_origin(option) or option, get_args(option)
        if kind is Annotated:
            return _within_ranges(self.fit(thing, arguments[0]), arguments[1:])
        if type(thing) in (list, tuple) and (kind in _SEQUENCES or _is_instance(thing, option)):
            return self._fit_items(thing, kind, arguments)
        if kind is float and type(thing) is int:
            return float(thing)
        if kind is Path and isinstance(thing, str):
            return Path(thing)
        if _is_instance(thing, option):
            return thing
        raise _WrongKind

    def _fit_items(self, items: Sequence[object], kind: Any, arguments: tuple[Any, ...]) -> object:
        if kind is tuple and arguments and arguments[-1] is not ...:
            if not isinstance(items, tuple) or len(items) != len(arguments):
                raise _WrongKind
            annotations = arguments
        elif kind is list and not isinstance(items, list):
            raise _WrongKind
        else:
            annotations = (arguments[0] if arguments else Any,) * len(items)
        fitted = map_all(lambda pair: self.fit(*pair), zip(items, annotations, strict=True))
        return tuple(fitted) if kind is tuple or isinstance(items, tuple) else fitted


def describe(annotation: Any) -> str:
    """An annotation in the words of someone who writes INI files."""
    return " or ".join(dict.fromkeys(map(_describe_option, _options(annotation))))


def _describe_option(option: Any) -> str:
    kind, arguments = get_origin(option) or option, get_args(option)
    if kind is Annotated:
        return describe(arguments[0])
    if kind is Literal:
        return " or ".join(map(render, arguments))
    if kind is tuple and arguments and arguments[-1] is not ...:
        return "(" + ", ".join(map(describe, arguments)) + ")"
    if kind in _SEQUENCES:
        return f"[{describe(arguments[0])}, ...]" if arguments else "a list"
    if kind is type:
        return f"a subclass of {describe(arguments[0])}" if arguments else "a class"
    return _WORDS.get(kind) or getattr(kind, "__name__", str(kind))


def _show(value: object, thing: object) -> str:
    if not isinstance(value, Symbol | Reference):
        written = render(value, settled=True)
        return written if len(written) <= 60 else written[:57] + "..."
    what = "a class" if isinstance(thing, type) else f"of type {type(thing).__name__}"
    return f"{render(value)}, which is {what}"


def _options(annotation: Any) -> tuple[Any, ...]:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated and not any(isinstance(each, Range) for each in arguments):
        return _options(arguments[0])
    if origin in (Union, UnionType):
        return tuple(option for each in arguments for option in _options(each))
    return (annotation,)


def _kind(option: Any) -> Any:
    origin = get_origin(option)
    return _kind(get_args(option)[0]) if origin is Annotated else origin or option


def _is_data(option: Any) -> bool:
    return _kind(option) in (str, int, float, bool, NoneType, Path, Literal, *_SEQUENCES)


def _choices(annotation: Any) -> list[str]:
    literals = (option for option in _options(annotation) if get_origin(option) is Literal)
    return [choice for each in literals for choice in get_args(each) if isinstance(choice, str)]


def _is_instance(thing: object, option: Any) -> bool:
    kind, arguments = get_origin(option) or option, get_args(option)
    if kind is Literal:
        return any(type(thing) is type(choice) and thing == choice for choice in arguments)
    # Python would let True be an int, and a string a sequence of strings.
    if (isinstance(thing, bool) and kind is int) or (isinstance(thing, str) and kind in _SEQUENCES):
        return False
    try:
        if kind is type and arguments and arguments[0] is not Any:
            return isinstance(thing, type) and issubclass(thing, arguments[0])
        # A class has the methods that a protocol asks of its instances, but is not one.
        if isinstance(thing, type) and getattr(kind, "_is_runtime_protocol", False):
            return "__call__" in vars(kind) and isinstance(thing, kind)
        return isinstance(thing, kind)
    except TypeError:  # Any, a type variable, a protocol that cannot be checked.
        return True


def _within_ranges(argument: object, extras: Iterable[object]) -> object:
    if isinstance(argument, int | float):
        for extra in extras:
            if isinstance(extra, Range) and not extra.holds(argument):
                raise Invalid(f"must be {extra.description}, not {argument}.")
    return argument
