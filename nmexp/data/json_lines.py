"""A reader of one key of a JSON Lines file."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nmexp.data.text import Reader, as_one_line
from nmexp.errors import UserError, require

HUGGING_FACE_KEY = "translation"


@dataclass(frozen=True, kw_only=True)
class JsonLinesReader(Reader):
    """`key="de"` reads {"de": ...} or {"translation": {"de": ...}}, and "a.b" a nested key."""

    key: str
    remedy = "Save the file as UTF-8, or set encoding= in its reader."

    def __post_init__(self) -> None:
        super().__post_init__()
        require(("key", self.key, "must not be empty."))

    def lines(self, path: Path) -> Iterator[str]:
        for number, line in enumerate(super().lines(path), 1):
            if not line.strip():
                yield ""
                continue
            record = flat_record(line, path, number)
            if self.key not in record:
                raise UserError(
                    f"{path}:{number}: there is no key {self.key}, only {', '.join(record)}. Name "
                    "one of those, or mend the line."
                )
            if not isinstance(text := record[self.key], str | None):
                raise UserError(
                    f"{path}:{number}: {self.key} holds {json.dumps(text)[:40]}, which is not "
                    "text. Put it in quotes, or name another key."
                )
            try:
                (text := as_one_line(text or "")).encode()
            except UnicodeEncodeError:
                raise UserError(
                    f"{path}:{number}: {self.key} holds half of a surrogate pair, which is no "
                    "character. Mend or remove the line."
                ) from None
            yield text


def flat_record(line: str, path: Path, number: int) -> dict[str, Any]:
    """Return a line's values by the keys that a reader can name."""
    try:
        record = json.loads(line)
        if isinstance(record, dict):
            return _flat(record, "")
        cause = "it is another kind of value"
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", "it is too large")
    raise UserError(
        f"{path}:{number}: the line is not a JSON object ({cause}). JSON Lines has one whole "
        'object on each line, such as {"en": "Hello.", "de": "Hallo."}.'
    )


def _flat(record: dict[str, Any], prefix: str) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in record.items():
        if not isinstance(value, dict):
            flat.setdefault(prefix + key, value)  # A row's "id" must not hide Indonesian.
        else:
            flat.update(_flat(value, "" if prefix + key == HUGGING_FACE_KEY else f"{prefix}{key}."))
    return flat
