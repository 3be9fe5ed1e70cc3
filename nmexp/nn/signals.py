"""What flows between the layers of a network."""

from collections.abc import Mapping
from typing import NamedTuple

import tensorflow as tf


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

    def dropout(self, values: tf.Tensor, keep_probability: float) -> tf.Tensor:
        """Stateless, so that a step's noise depends on nothing but its seed."""
        if self._seed is None or keep_probability == 1:
            return values
        self._draws += 1
        seed = self._seed + tf.constant([self._draws << 32, 0], tf.int64)
        noise = tf.random.stateless_uniform(tf.shape(values), seed)
        kept = tf.cast(noise < keep_probability, values.dtype)
        return values * (kept * (1 / keep_probability))
