"""Reading the tags of `nmexp.keys`, and describing a section by the keys that matter."""

import dataclasses
import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, get_args

from nmexp.config.signatures import Target, signature_of
from nmexp.fingerprints import plain
from nmexp.keys import Effect


@cache
def _tags(target: Target) -> dict[str, Effect]:
    # The signature lacks the fields that a section works out for itself.
    owners = reversed(getattr(target, "__mro__", ()))
    fields = {
        k: kind for each in owners for k, kind in vars(each).get("__annotations__", {}).items()
    }
    return {
        key: tag
        for key, annotation in (fields | signature_of(target).annotations).items()
        for each in (annotation, *get_args(annotation))  # A default of None makes a union of it.
        for tag in getattr(each, "__metadata__", ())
        if isinstance(tag, Effect)
    }


def effect_of(target: Target, key: str) -> Effect:
    """Return what this key of a section's class or function has an effect on."""
    # Neural Monkey's older datasets name each output file in a key of its own, as `s_target_out`.
    untagged = Effect.INCIDENTAL if re.fullmatch(r"s_.+_out", key) else Effect.WEIGHTS
    return _tags(target).get(key, untagged)


def keys_affecting(section: Any, least: Effect) -> dict[str, Any]:
    """Return the fields of a dataclass that have at least this effect, with their values."""
    names = (field.name for field in dataclasses.fields(section))
    return {key: getattr(section, key) for key in names if effect_of(type(section), key) >= least}


class Settings(dict[str, Any]):
    """A section as JSON data, which knows what may differ from an earlier description of it."""

    defaulted: frozenset[str] = frozenset()  # An earlier description may lack these.
    ignored: frozenset[str] = frozenset()  # An earlier description may have these.


def describe(value: object, least: Effect, special: Callable[[object], Any]) -> Any:
    """Return a value as JSON data, with those keys of its dataclasses that have this effect.

    `special` may describe a value in its own way, and otherwise returns None.
    """
    if (own := special(value)) is not None:
        return own
    if isinstance(value, list | tuple):
        return [describe(item, least, special) for item in value]
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return settings_of(value, least, special)
    return plain(value)


def settings_of(section: Any, least: Effect, special: Callable[[object], Any]) -> Settings:
    keys, fields = keys_affecting(section, least), dataclasses.fields(section)
    settings = Settings({"class": type(section).__name__})
    settings.update((key, describe(value, least, special)) for key, value in keys.items())
    settings.ignored = frozenset(field.name for field in fields) - keys.keys()
    settings.defaulted = frozenset(
        field.name
        for field in fields
        if field.name in keys
        and (not field.init or describe(_default(field), least, special) == settings[field.name])
    )
    return settings


def _default(field: dataclasses.Field) -> object:
    return (
        field.default if field.default_factory is dataclasses.MISSING else field.default_factory()
    )


def changes(before: Any, now: Any, path: str = "") -> Iterator[tuple[str, Any, Any]]:
    """Yield each key that differs between two descriptions, with its earlier and its new value."""
    if isinstance(before, dict) and isinstance(now, dict):
        is_described = isinstance(now, Settings)
        for key in before | now:
            if key not in now and is_described and key in now.ignored:  # type: ignore[attr-defined]
                continue
            if key not in before and (not is_described or key in now.defaulted):  # type: ignore[attr-defined]
                continue
            inner = f"{path}.{key}" if path else key
            yield from changes(before.get(key, "not set"), now.get(key, "not set"), inner)
    elif isinstance(before, list) and isinstance(now, list) and len(before) == len(now):
        inner_changes = [
            each for pair in zip(before, now, strict=True) for each in changes(*pair, path)
        ]
        are_sections = all(key != path for key, *_ in inner_changes)
        yield from inner_changes if are_sections else [(path, before, now)]
    elif before != now:
        yield path, before, now
