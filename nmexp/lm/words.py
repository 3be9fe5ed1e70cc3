"""The words of a language model's text, by which the search tells words from non-words.

A word is a run of letters in lower case. Scripts that put no spaces between words have none.
"""

from collections.abc import Iterable, Sequence
from unicodedata import normalize

import regex

from nmexp.data.vocabulary import UNKNOWN
from nmexp.scripts import LETTER

_WORD = regex.compile(rf"{LETTER}+", regex.V1)
_NO_LETTERS = regex.compile(rf"[^\n{LETTER}]+", regex.V1)
_BYTE_PIECE = regex.compile(rb"^<0x([0-9A-F]{2})>$")


def listing_of(lines: Iterable[str]) -> bytes:
    """Return the distinct words of the lines as UTF-8, sorted, with one on each line."""
    chunks: set[str] = set()
    for line in lines:  # Splitting at spaces first leaves the slower pattern far less to read.
        chunks.update(line.split())
    words = set(_WORD.findall(_folded(" ".join(chunks))))
    return "\n".join([*sorted(words), ""]).encode() if words else b""


def letters_of_tokens(tokens: Sequence[str]) -> bytes:
    """Return a line for each token, in which a space replaces whatever is not a letter."""
    text = "".join(
        f"{' ' if token == UNKNOWN else token.replace(chr(10), ' ')}\n" for token in tokens
    )
    lines = _NO_LETTERS.sub(" ", _folded(text)).encode().split(b"\n")
    for index, token in enumerate(tokens):
        if token.startswith("<0x") and (piece := _BYTE_PIECE.match(token.encode())):
            byte = bytes([int(piece[1], 16)])
            lines[index] = byte.lower() if byte.isalpha() or not byte.isascii() else b" "
    return b"\n".join(lines)


def _folded(text: str) -> str:
    # Unlike lower(), casefold() treats a letter alike wherever in a word it stands.
    return normalize("NFC", text).casefold()
