"""The order of a model file, and the orders that the installed KenLM can load."""

import re
import tempfile
import zlib
from functools import cache
from pathlib import Path

import kenlm

from nmexp.errors import UserError
from nmexp.files import open_bytes

DEFAULT_MAX_ORDER = 6
HEADER_BYTES = 1 << 16
BINARY_MAGIC = b"mmap lm http://kheafield.com/code format version 5"
BINARY_ORDER_OFFSET = 88


def quiet_config() -> kenlm.Config:
    config = kenlm.Config()
    config.show_progress = False
    config.arpa_complain = kenlm.ARPALoadComplain.NONE
    return config


def declared_order(path: Path) -> int | None:
    """The order in the file's header, or None for a header that is left to KenLM to judge."""
    try:
        with open_bytes(path) as stream:
            header = stream.read(HEADER_BYTES)
    except (OSError, EOFError, zlib.error):
        return None
    if header.startswith(BINARY_MAGIC) and len(header) > BINARY_ORDER_OFFSET:
        return header[BINARY_ORDER_OFFSET]
    counts, whole, _ = header.partition(b"\\1-grams:")
    orders = re.findall(rb"^ngram \d+=", counts, re.MULTILINE)
    return len(orders) if whole and orders else None


def order_problem(order: int) -> str | None:
    """Why KenLM cannot load a model of this order, and what to do; None if it can."""
    if order < 2:
        return f"the order is {order}, but KenLM needs at least bigrams. Use an order of 2 or more."
    if order > max_order():
        return (
            f"the order is {order}, but the kenlm Python module was compiled for orders up to "
            f"{max_order()}. Use a lower order, or rebuild the module itself (rebuilding lmplz "
            f"does not change it): MAX_ORDER={order} pip install --force-reinstall "
            "--no-cache-dir --no-binary kenlm kenlm"
        )
    return None


def check_declared_order(path: Path) -> None:
    order = declared_order(path)
    if order is not None and (problem := order_problem(order)):
        raise UserError(f"{path}: {problem}")


@cache
def max_order() -> int:
    """KenLM tells its compile-time limit only when it refuses a model, so offer it one."""
    counts = "".join(f"ngram {order}=1\n" for order in range(1, 256))
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".arpa") as header:
        header.write(f"\\data\\\n{counts}\n")
        header.flush()
        try:
            kenlm.Model(header.name, quiet_config())
        except OSError as refusal:
            if limit := re.search(r"support up to (\d+)", str(refusal)):
                return int(limit[1])
    return DEFAULT_MAX_ORDER
