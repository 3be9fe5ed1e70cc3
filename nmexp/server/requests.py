"""The body of POST /run."""

import json
from collections.abc import Sequence
from typing import Any

from nmexp.errors import UserError
from nmexp.runtime.translator import Series

MAX_BYTES, MAX_SENTENCES = 1_000_000, 10_000


def parse_request(body: bytes, wanted: Sequence[str]) -> Series:
    """A sentence is a string or, as in Neural Monkey, a list of tokens."""
    example = json.dumps({name: ["A sentence."] for name in wanted})
    try:
        given = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise UserError(f"The body is not JSON ({error}). Send, for example, {example}.") from None
    for name in wanted:
        if not (isinstance(given, dict) and isinstance(given.get(name), list)):
            raise UserError(f'The body needs a list of sentences as "{name}", as in {example}.')
    counts = {name: len(given[name]) for name in wanted}
    if len(set(counts.values())) > 1:
        raise UserError(f"The series differ in their numbers of sentences: {json.dumps(counts)}.")
    if (count := max(counts.values())) > MAX_SENTENCES:
        raise UserError(f"A request may have {MAX_SENTENCES:,} sentences, not {count:,}. Split it.")
    return {
        name: [_sentence(item, name, at) for at, item in enumerate(given[name], 1)]
        for name in wanted
    }


def _sentence(item: object, series: str, number: int) -> str:
    tokens: list[Any] = item if isinstance(item, list) else [item]
    try:
        return " ".join(tokens).encode().decode().removeprefix("\ufeff")
    except TypeError:
        cause = "must be a string or a list of strings"
    except UnicodeEncodeError:
        cause = "holds half of a surrogate pair, which is no character"
    raise UserError(f'Sentence {number} of "{series}" {cause}.')
