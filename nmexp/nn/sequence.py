"""Layers that make and lengthen sequences of states."""

from collections.abc import Callable

import keras
import tensorflow as tf

from nmexp.nn.basic import Layer, Linear
from nmexp.nn.signals import Encoded, Feed


class EmbeddingTable(Layer):
    def __init__(self, size: int, width: int, *, trainable: bool = True) -> None:
        super().__init__()
        self.vectors = self.add_weight(
            shape=(size, width),
            initializer=keras.initializers.RandomNormal(stddev=width**-0.5),
            trainable=trainable,
        )


class Embedding(Layer):
    def __init__(self, series: str, table: EmbeddingTable, *, scale: float) -> None:
        super().__init__()
        self.series, self.table, self.scale = series, table, scale

    def call(self, feed: Feed) -> Encoded:
        ids = feed.series[self.series]
        mask = tf.cast(ids >= 0, tf.float32)
        vectors = tf.gather(self.table.vectors.value, tf.maximum(ids, 0))
        return Encoded(vectors * tf.expand_dims(mask * self.scale, -1), mask)


class Splitter(Layer):
    """Turns each state into `factor` frames: slice j of state t is frame t * factor + j."""

    def __init__(
        self,
        factor: int,
        projection: Linear | None,
        activation: Callable[[tf.Tensor], tf.Tensor] | None,
    ) -> None:
        super().__init__()
        self.factor, self.projection, self.activation = factor, projection, activation

    def call(self, feed: Feed, parent: Encoded) -> Encoded:
        rows = tf.cast(parent.rows, self.compute_dtype)
        if self.projection is not None:
            rows = self.projection(rows)
        if self.activation is not None:
            rows = self.activation(rows)
        frames = tf.reshape(rows, [-1, rows.shape[-1] // self.factor])  # [B * S * k, D / k]
        repeated = tf.stack([parent.mask] * self.factor, axis=-1)  # [B, S, k]
        return Encoded.from_rows(frames, tf.reshape(repeated, [tf.shape(repeated)[0], -1]))
