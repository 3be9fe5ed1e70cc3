"""Multi-head attention over states kept as flat [B * T, D] matrices."""

from typing import NamedTuple

import tensorflow as tf

from nmexp.nn.basic import Layer, Linear
from nmexp.nn.signals import Encoded, Feed

MASKED = -1e9


class Memory(NamedTuple):
    """States to attend to."""

    rows: tf.Tensor  # [B * T, D]
    bias: tf.Tensor  # [B, 1, 1, T], added to the scores

    @classmethod
    def of(cls, encoded: Encoded, dtype: str) -> "Memory":
        bias = tf.expand_dims(tf.expand_dims((1 - encoded.mask) * MASKED, 1), 1)
        return cls(tf.cast(encoded.rows, dtype), tf.cast(bias, dtype))


class Attention(Layer):
    def __init__(
        self, width: int, memory_width: int, *, heads: int, bias: bool, keep_probability: float
    ) -> None:
        super().__init__()
        self.heads, self.width, self.keep_probability = heads, width, keep_probability
        self.query = Linear(width, width, bias=bias)
        self.key = Linear(memory_width, width, bias=bias)
        self.value = Linear(memory_width, width, bias=bias)
        self.output_projection = Linear(width, width, bias=bias)

    def call(self, rows: tf.Tensor, memory: Memory, feed: Feed) -> tf.Tensor:
        """[B * T, D] -> [B * T, D]"""
        head_width = self.width // self.heads
        by_head = [tf.shape(memory.bias)[0], -1, self.heads, head_width]  # [B, T, H, D / H]

        def split_heads(projected: tf.Tensor) -> tf.Tensor:
            return tf.transpose(tf.reshape(projected, by_head), [0, 2, 1, 3])  # [B, H, T, D / H]

        queries = split_heads(self.query(rows) * head_width**-0.5)
        keys = split_heads(self.key(memory.rows))
        values = split_heads(self.value(memory.rows))
        weights = tf.nn.softmax(tf.matmul(queries, keys, transpose_b=True) + memory.bias)
        contexts = tf.matmul(feed.dropout(weights, self.keep_probability), values)
        joined = tf.reshape(tf.transpose(contexts, [0, 2, 1, 3]), [-1, self.width])
        return self.output_projection(joined)
