"""What a class or function takes. Its signature is the only schema."""

import inspect
import sys
from collections import ChainMap
from collections.abc import Callable
from dataclasses import InitVar, dataclass
from functools import partial
from types import SimpleNamespace
from typing import Any, get_type_hints

from nmexp.config.catalog import Resolve
from nmexp.config.mistakes import Invalid
from nmexp.config.values import Loose, Symbol, parsed, render

Target = Callable[..., object]


@dataclass(frozen=True)
class Signature:
    annotations: dict[str, Any]
    required: list[str]
    takes_any_key: bool

    def takes(self, key: str) -> bool:
        return self.takes_any_key or key in self.annotations


ANY_KEYS = Signature({}, [], takes_any_key=True)


def target_of(value: object, resolve: Resolve) -> Target:
    """The class or function that the value of `class=` names."""
    symbol = parsed(value)
    if not isinstance(symbol, Symbol):
        if isinstance(symbol, str) and symbol.isidentifier():
            resolve(symbol)  # Fails, and offers the nearest name.
        raise Invalid(f"expected module.Name without quotes, not {render(symbol)}.")
    if isinstance(value, Loose):
        value.readings.add("parsed")
    target = resolve(symbol.dotted)
    if callable(target) and (isinstance(target, type | partial) or inspect.isroutine(target)):
        return target
    raise Invalid(
        f"{symbol.dotted} is not a class or function. Use it as a value, with no section."
    )


def signature_of(target: Target) -> Signature:
    try:
        parameters = inspect.signature(target).parameters.values()
    except (TypeError, ValueError):  # Some compiled callables do not tell.
        return ANY_KEYS
    named = [p for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    namespace = _namespace(target)
    return Signature(
        annotations={parameter.name: _annotation(parameter, namespace) for parameter in named},
        required=[parameter.name for parameter in named if parameter.default is parameter.empty],
        takes_any_key=any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters),
    )


def _namespace(target: Target) -> ChainMap[str, Any]:
    """The names that quoted annotations may use. Inherited fields come from other modules."""
    target = target.func if isinstance(target, partial) else target
    owners = target.__mro__ if isinstance(target, type) else (target,)
    modules = (sys.modules.get(getattr(owner, "__module__", "")) for owner in owners)
    return ChainMap(*(vars(module) for module in modules if module))


def _annotation(parameter: inspect.Parameter, namespace: ChainMap[str, Any]) -> Any:
    if parameter.annotation is parameter.empty:
        return Any
    # One at a time, so that a name imported only for type checkers spoils no other parameter.
    holder = SimpleNamespace(__annotations__={"value": parameter.annotation})
    try:
        annotation = get_type_hints(holder, {}, namespace, include_extras=True)["value"]
        annotation = annotation.type if isinstance(annotation, InitVar) else annotation
        # Older code writes `size: int = None`.
        return annotation | None if parameter.default is None else annotation
    except Exception:
        return Any
