"""The orders that the installed KenLM can load."""

import re
import tempfile
from functools import cache

import kenlm

DEFAULT_MAX_ORDER = 6


def quiet_config() -> kenlm.Config:
    config = kenlm.Config()
    config.show_progress = False
    config.arpa_complain = kenlm.ARPALoadComplain.NONE
    return config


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
