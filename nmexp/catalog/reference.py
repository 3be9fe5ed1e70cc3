"""The keys of every section, read from the signatures that check them."""

import inspect
import re
from collections.abc import Iterator
from typing import Any

from nmexp.catalog import CATALOG, TARGETS
from nmexp.config.signatures import signature_of
from nmexp.config.typecheck import describe
from nmexp.config.values import render


def is_value(spelling: str) -> bool:
    """Whether it is written as it is, with no section of its own."""
    target = CATALOG.resolve(spelling)
    if not inspect.isfunction(target):
        return not isinstance(target, type)
    return next(iter(inspect.signature(target).parameters), "") in ("words", "sentences")


def entry(title: str, target: Any, others: list[str]) -> Iterator[str]:
    """In Markdown."""
    yield from (f"### `{title}`", "")
    summary = vars(target).get("__doc__") or ""
    if summary and not summary.startswith(f"{target.__name__}("):  # A dataclass makes one up.
        yield from (re.sub(r"(?<!`)<[\w.]+>", r"`\g<0>`", " ".join(summary.split())), "")
    if others:
        yield from (f"Also: {', '.join(f'`{name}`' for name in others)}.", "")
    keys = {k: kind for k, kind in signature_of(target).annotations.items() if k != "name"}
    if keys:
        parameters = inspect.signature(target).parameters
        yield from ("| Key | Takes | Default |", "|---|---|---|")
        for key, kind in keys.items():
            yield f"| `{key}` | {describe(kind)} | {_default(parameters[key].default)} |"
        yield ""


def _default(value: object) -> str:
    if value is inspect.Parameter.empty:
        return "required"
    if value is None or isinstance(value, str | int | float | tuple | list):
        return f"`{render(list(value) if isinstance(value, tuple) else value)}`"
    return getattr(value, "__name__", type(value).__name__)


def entries(spellings: list[str]) -> Iterator[str]:
    for spelling in spellings:
        target = CATALOG.resolve(spelling)
        if is_value(spelling):
            yield from (f"`{spelling}` is a value. It has no keys, and needs no section.", "")
        else:
            same = (n for n in TARGETS.values() if CATALOG.resolve(n[0]) is target)
            yield from entry(spelling, target, [n for n in next(same, []) if n != spelling])
