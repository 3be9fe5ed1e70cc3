"""Reading records that may come from a stranger: inside their folder, and of the declared types."""

import os
from dataclasses import is_dataclass
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

from nmexp.errors import UserError

Value = TypeVar("Value")
_fields = cache(get_type_hints)


def is_inside(path: Path, folder: Path) -> bool:
    """Wherever links lead."""
    try:
        return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))
    except ValueError:  # No file can have this name.
        return False


def confined(path: Path, folder: Path) -> Path:
    if not is_inside(path, folder):
        raise UserError(f"{path}: lies outside {folder}, so it is not read. Copy it in.")
    if path.exists() and not path.is_file():
        raise UserError(f"{path}: is not a plain file. Restore it from a copy.")
    return path


def checked(value: Value, kind: Any, path: Path) -> Value:
    if not _fits(value, kind):
        raise UserError(f"{path}: a value has the wrong type. Restore the file from a copy.")
    return value


def _fits(value: Any, kind: Any) -> bool:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is UnionType:
        return any(_fits(value, each) for each in arguments)
    if origin is list:
        (item,) = arguments
        if item is str:  # Tokens and frames are most of a record.
            return isinstance(value, list) and set(map(type, value)) <= {str}
        return isinstance(value, list) and all(_fits(each, item) for each in value)
    if origin is dict:
        return isinstance(value, dict) and all(
            _fits(key, arguments[0]) and _fits(each, arguments[1]) for key, each in value.items()
        )
    if isinstance(kind, type) and is_dataclass(kind):
        return isinstance(value, kind) and all(
            _fits(getattr(value, name), each) for name, each in _fields(kind).items()
        )
    return isinstance(value, int | float if kind is float else kind)
