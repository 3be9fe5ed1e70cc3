"""What flows between the layers of a network."""

from collections.abc import Mapping
from typing import NamedTuple

import tensorflow as tf

PATTERNS, PATTERN_WIDTH = 2048, 64


class Encoded(NamedTuple):
    """What every embedding, encoder and splitter returns, so any can feed any other."""

    states: tf.Tensor  # [B, T, D]
    mask: tf.Tensor  # [B, T], float32: 1 where real, 0 where padded

    @classmethod
    def from_rows(cls, rows: tf.Tensor, mask: tf.Tensor) -> "Encoded":
        return cls(tf.reshape(rows, [tf.shape(mask)[0], -1, rows.shape[-1]]), mask)

    @property
    def rows(self) -> tf.Tensor:
        """The states as one [B * T, D] matrix, the shape that multiplies fastest."""
        return tf.reshape(self.states, [-1, self.states.shape[-1]])


class Feed:
    """One pass through the network: its token ids and, in training, its random seed."""

    def __init__(self, series: Mapping[str, tf.Tensor], seed: tf.Tensor | None = None) -> None:
        self.series = series  # by part name: int32 [B, S], padded with -1
        self._seed = seed
        self._draws = 0
        self._patterns: dict[tuple[float, tf.DType], tf.Tensor] = {}

    def dropout(self, values: tf.Tensor, keep_probability: float) -> tf.Tensor:
        """Stateless, so that a step's noise depends on nothing but its seed.

        A random number for every value would cost a tenth of a CPU step. Each run of values
        instead picks one of the patterns that were drawn for this pass.
        """
        if self._seed is None or keep_probability == 1:
            return values
        kind = keep_probability, values.dtype
        if kind not in self._patterns:
            noise = tf.random.stateless_uniform([PATTERNS, PATTERN_WIDTH], self._next_seed())
            self._patterns[kind] = (
                tf.cast(noise < keep_probability, values.dtype) / keep_probability
            )
        size = tf.size(values)
        runs = [size // PATTERN_WIDTH + 1]
        picks = tf.random.stateless_uniform(runs, self._next_seed(), 0, PATTERNS, tf.int32)
        mask = tf.reshape(tf.gather(self._patterns[kind], picks), [-1])[:size]
        return values * tf.reshape(mask, tf.shape(values))

    def _next_seed(self) -> tf.Tensor:
        self._draws += 1
        return self._seed + tf.constant([self._draws << 32, 0], tf.int64)
