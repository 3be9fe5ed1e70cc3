"""Sequences of token ids, stored flat and padded on demand."""

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from nmexp.data.batching import Indices
from nmexp.data.vocabulary import Vocabulary
from nmexp.errors import UserError

PADDING = -1

Ids = NDArray[np.int32]
Side = TypeVar("Side")


@dataclass(frozen=True)
class Field:
    """How one part of a network reads a series."""

    series: str
    vocabulary: Vocabulary
    add_start: bool = False
    add_end: bool = False
    factor_of: str | None = None  # a series that must have as many tokens on each line

    def __post_init__(self) -> None:
        if PADDING in self.framed([]):
            raise UserError(
                f"{self.vocabulary.path} has no <s> or </s> token, which an autoregressive "
                "decoder, add_start_symbol and add_end_symbol need. Use another vocabulary."
            )

    def framed(self, ids: list[int]) -> list[int]:
        return [self.vocabulary.start] * self.add_start + ids + [self.vocabulary.end] * self.add_end


def counted(fields: Sequence[Field], sides: Sequence[Side]) -> list[Side]:
    """Those that limits on length apply to: not the bytes that spell another side's words."""
    return [side for f, side in zip(fields, sides, strict=False) if not f.vocabulary.spells_words]


def check_factors(
    fields: Sequence[Field], lengths: Sequence[Sequence[int]], first_line: int
) -> None:
    """`lengths` holds each field's token counts, line by line."""
    by_series = {field.series: each for field, each in zip(fields, lengths, strict=True)}
    for field, own in zip(fields, lengths, strict=True):
        wanted = by_series[field.factor_of] if field.factor_of else own
        for row in np.flatnonzero(np.not_equal(own, wanted))[:1]:
            raise UserError(
                f"Line {first_line + row} has {wanted[row]} tokens in the series "
                f"{field.factor_of}, but {own[row]} in its factor {field.series}. Give one "
                "factor for each token."
            )


@dataclass(frozen=True)
class Sequences:
    tokens: Ids
    starts: Indices
    lengths: Indices

    @classmethod
    def of(cls, rows: Iterable[Sequence[int]]) -> "Sequences":
        tokens, counts = array("i"), array("q")
        for row in rows:
            tokens.extend(row)
            counts.append(len(row))
        lengths = np.asarray(counts, np.intp)
        return cls(np.asarray(tokens, np.int32), np.cumsum(lengths) - lengths, lengths)

    @classmethod
    def joined(cls, parts: Sequence["Sequences"]) -> "Sequences":
        offsets = np.cumsum([0, *(len(each.tokens) for each in parts)])
        return cls(
            np.concatenate([each.tokens for each in parts]),
            np.concatenate([each.starts + at for each, at in zip(parts, offsets, strict=False)]),
            np.concatenate([each.lengths for each in parts]),
        )

    def select(self, rows: Indices) -> "Sequences":
        return Sequences(self.tokens, self.starts[rows], self.lengths[rows])

    def padded(self) -> Ids:
        """[B, longest], and never of width zero."""
        positions = np.arange(self.lengths.max(initial=1))
        real = positions < self.lengths[:, None]
        table = np.full(real.shape, PADDING, np.int32)
        table[real] = self.tokens[(self.starts[:, None] + positions)[real]]
        return table

    def adjacent_repeats(self) -> Indices:
        """For each row, how many tokens equal the one before."""
        repeats = np.flatnonzero(self.tokens[1:] == self.tokens[:-1]) + 1
        up_to_end = np.searchsorted(repeats, self.starts + self.lengths)
        return np.maximum(up_to_end - np.searchsorted(repeats, self.starts + 1), 0)
