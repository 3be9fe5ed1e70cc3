"""Estimates the model that KenLM's `lmplz` would, which the Python package does not ship."""

import logging
from collections.abc import Iterable, Sequence
from pathlib import Path

from nmexp.errors import require
from nmexp.lm.arpa import write_arpa
from nmexp.lm.counting import count_ngrams
from nmexp.lm.orders import order_problem
from nmexp.lm.smoothing import smooth

log = logging.getLogger("nmexp")


def estimate(
    sentences: Iterable[Sequence[str]], output: Path, *, order: int = 5, prune: Sequence[int] = ()
) -> None:
    """Write an interpolated modified Kneser-Ney model of tokenised sentences as ARPA.

    N-grams that occur at most `prune[n - 1]` times are left out. The last threshold also serves
    the orders above it.
    """
    check_settings(order, prune)
    thresholds = [*prune] + [prune[-1] if prune else 0] * (order - len(prune))
    counts = count_ngrams(sentences, order)
    weights = smooth(counts.orders, thresholds)
    write_arpa(output, counts, weights)
    ngrams = sum(smoothed.kept.sum() for smoothed in weights)
    log.info("Estimated a %d-gram language model of %s n-grams.", order, f"{ngrams:,}")


def check_settings(order: int, prune: Sequence[int]) -> None:
    """Raise a SettingError for the keys `order` and `prune`, without reading any text."""
    problem = order_problem(order)
    given = " ".join(map(str, prune))
    require(
        ("order", problem is None, problem or ""),
        (
            "prune",
            not prune or len(prune) <= order,
            f"{given} has {len(prune)} thresholds, but the order is {order}. "
            "Give at most one for each order.",
        ),
        (
            "prune",
            min(prune, default=0) >= 0,
            f"thresholds are counts and cannot be negative, as in {given}.",
        ),
        (
            "prune",
            list(prune) == sorted(prune),
            f"thresholds must not decrease, as {given} does: an n-gram that is kept needs its "
            "shorter parts. Try 0 0 1.",
        ),
    )
