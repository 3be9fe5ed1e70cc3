"""What KenLM's Python module does not tell: a file's order before loading, and its words."""

import mmap
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import dropwhile, islice, takewhile
from pathlib import Path

from nmexp.errors import UserError
from nmexp.files import open_bytes

HEADER_BYTES = 1 << 16
UNIGRAMS = b"\\1-grams:"
BINARY_MAGIC = b"mmap lm http://kheafield.com/code format version 5"
PACKED_BEYOND_KENLM = (".zst", ".zip")
BINARY_ORDER_OFFSET = 88
BINARY_HAS_WORDS_OFFSET = 100


def declared_order(path: Path) -> int | None:
    """The order in the file's header, or None for a header that is left to KenLM to judge."""
    header = _header(path)
    if header.startswith(BINARY_MAGIC) and len(header) > BINARY_ORDER_OFFSET:
        return header[BINARY_ORDER_OFFSET]
    counts, whole, _ = header.partition(UNIGRAMS)
    orders = re.findall(rb"^ngram \d+=", counts, re.MULTILINE)
    return len(orders) if whole and orders else None


def is_arpa(path: Path) -> bool:
    return declared_order(path) is not None and not _header(path).startswith(BINARY_MAGIC)


@contextmanager
def for_kenlm(path: Path) -> Iterator[Path]:
    """Yield the file, or a temporary plain copy of one that KenLM cannot unpack."""
    if path.suffix not in PACKED_BEYOND_KENLM:
        yield path
        return
    with tempfile.NamedTemporaryFile() as copy:
        with open_bytes(path) as stream:
            shutil.copyfileobj(stream, copy)
        copy.flush()
        yield Path(copy.name)


def listed_words(path: Path) -> list[str]:
    """The words of a model that KenLM has accepted. A binary may have been built without them."""
    header = _header(path)
    words = []
    if header.startswith(BINARY_MAGIC):
        # Looking for words that are not there would bring the whole file into memory.
        words = _binary_words(path) if header[BINARY_HAS_WORDS_OFFSET] else []
    elif UNIGRAMS in header:
        words = _arpa_words(path)
    return [word.decode(errors="replace") for word in words]


def _header(path: Path) -> bytes:
    try:
        with open_bytes(path) as stream:
            return stream.read(HEADER_BYTES)
    except UserError:
        return b""


def _arpa_words(path: Path) -> list[bytes]:
    with open_bytes(path) as stream:
        section = islice(dropwhile(lambda line: not line.startswith(UNIGRAMS), stream), 1, None)
        entries = map(bytes.split, takewhile(lambda line: not line.startswith(b"\\"), section))
        return [fields[1] for fields in entries if len(fields) > 1]


def _binary_words(path: Path) -> list[bytes]:
    """They end the file, <unk> first, each followed by NUL."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        start = content.rfind(b"<unk>\0")
        return content[start:].split(b"\0")[:-1] if start >= 0 else []
