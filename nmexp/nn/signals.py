"""What flows between the layers of a network."""

from collections.abc import Mapping
from typing import NamedTuple

import tensorflow as tf

PATTERNS, PATTERN_WIDTH = 2048, 64
MASKED = -3e4  # Far enough below any score, and finite in float16.


class Encoded(NamedTuple):
    """What every embedding, encoder and splitter returns, so any can feed any other."""

    states: tf.Tensor  # [B, T, D]
    mask: tf.Tensor  # [B, T], float32: 1 where real, 0 where padded
    own_summary: tf.Tensor | None = None

    @classmethod
    def from_rows(cls, rows: tf.Tensor, mask: tf.Tensor) -> "Encoded":
        return cls(tf.reshape(rows, [tf.shape(mask)[0], -1, rows.shape[-1]]), mask)

    @property
    def rows(self) -> tf.Tensor:
        """The states as one [B * T, D] matrix, the shape that multiplies fastest."""
        return tf.reshape(self.states, [-1, self.states.shape[-1]])

    @property
    def lengths(self) -> tf.Tensor:
        return tf.cast(tf.reduce_sum(self.mask, 1), tf.int32)

    @property
    def masked(self) -> tf.Tensor:
        """The states, with zeros where padded."""
        return self.states * tf.cast(tf.expand_dims(self.mask, -1), self.states.dtype)

    @property
    def mean(self) -> tf.Tensor:
        count = tf.maximum(tf.reduce_sum(self.mask, 1, keepdims=True), 1)
        return tf.reduce_sum(self.masked, 1) / tf.cast(count, self.states.dtype)

    @property
    def maximum(self) -> tf.Tensor:
        highest = tf.reduce_max(tf.where(tf.expand_dims(self.mask, -1) > 0, self.states, MASKED), 1)
        return tf.where(self.mask[:, :1] > 0, highest, 0)

    @property
    def summary(self) -> tf.Tensor:
        """[B, D']: one vector for the sentence, from which a recurrent decoder starts."""
        return self.mean if self.own_summary is None else self.own_summary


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

    def uniform(self, shape: tf.Tensor) -> tf.Tensor:
        return tf.random.stateless_uniform(shape, self._next_seed())

    @property
    def is_training(self) -> bool:
        return self._seed is not None

    def at(self, position: tf.Tensor) -> "Feed":
        """The feed for one turn of a loop, whose noise differs from that of every other turn."""
        if self._seed is None:
            return self
        turn = tf.stack([tf.cast(position + 1, tf.int64) * 2**44, 0])
        # Hashed, so that the draws of two loops cannot meet.
        seed = tf.random.stateless_uniform([2], self._next_seed() + turn, 0, 2**62, tf.int64)
        return _TurnFeed(self.series, seed)

    def _next_seed(self) -> tf.Tensor:
        self._draws += 1
        return self._seed + tf.constant([self._draws << 32, 0], tf.int64)


class _TurnFeed(Feed):
    def dropout(self, values: tf.Tensor, keep_probability: float) -> tf.Tensor:
        """One turn has fewer values than the patterns would."""
        if keep_probability == 1:
            return values
        kept = tf.cast(self.uniform(tf.shape(values)) < keep_probability, values.dtype)
        return values * kept / keep_probability
