"""Short hashes that tell whether settings or files have changed."""

import dataclasses
import hashlib
import json
from pathlib import Path, PurePath
from typing import Any

from nmexp.keys import GIVEN_KEYS


def plain(value: object) -> Any:
    """Return settings as JSON data that is equal whenever the settings are."""
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(map(plain, value), key=str)
    if isinstance(value, PurePath):
        return str(value)
    if hasattr(value, "dtype") and hasattr(value, "tolist"):  # Importing NumPy is slow.
        return value.tolist()
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if hasattr(value, "__qualname__"):
        given = _given_keys(value)
        return [value.__qualname__, plain(given)] if given else value.__qualname__
    if dataclasses.is_dataclass(value):
        members = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    else:
        members = {k: v for k, v in getattr(value, "__dict__", {}).items() if k[0] != "_"}
    return {"class": type(value).__name__, **plain(_given_keys(value) | members)}


def _given_keys(value: object) -> dict[str, object]:
    return dict(getattr(value, "__dict__", {}).get(GIVEN_KEYS, {}))


def fingerprint(settings: object) -> str:
    return hashlib.sha256(json.dumps(plain(settings), sort_keys=True).encode()).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
