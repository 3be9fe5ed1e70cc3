"""The pre-norm Transformer encoder."""

import tensorflow as tf

from nmexp.nn.attention import Attention, Memory
from nmexp.nn.basic import Layer, LayerNorm, Linear, position_signal
from nmexp.nn.signals import Encoded, Feed


class Block(Layer):
    """Self-attention, cross-attention if given, and a feed-forward net, each with a residual."""

    def __init__(
        self,
        self_attention: Attention,
        cross_attention: Attention | None,
        *,
        hidden: int,
        keep_probability: float,
    ) -> None:
        super().__init__()
        width = self_attention.width
        self.keep_probability = keep_probability
        self.self_norm, self.self_attention = LayerNorm(width), self_attention
        self.cross_attention = cross_attention
        if cross_attention is not None:
            self.cross_norm = LayerNorm(width)
        self.feed_forward_norm = LayerNorm(width)
        self.expand, self.contract = Linear(width, hidden), Linear(hidden, width)

    def call(self, rows: tf.Tensor, bias: tf.Tensor, other: Memory | None, feed: Feed) -> tf.Tensor:
        def plus(update: tf.Tensor) -> tf.Tensor:
            return rows + tf.cast(feed.dropout(update, self.keep_probability), rows.dtype)

        normal = self.self_norm(rows)
        rows = plus(self.self_attention(normal, Memory(normal, bias), feed))
        if self.cross_attention is not None:
            rows = plus(self.cross_attention(self.cross_norm(rows), other, feed))
        hidden = tf.nn.relu(self.expand(self.feed_forward_norm(rows)))
        return plus(self.contract(feed.dropout(hidden, self.keep_probability)))


class Encoder(Layer):
    def __init__(
        self, blocks: list[Block], *, positions: bool, offset: bool, keep_probability: float
    ) -> None:
        super().__init__()
        self.width = width = blocks[0].self_attention.width
        self.positions, self.keep_probability = positions, keep_probability
        self.offset = self.add_weight(shape=(width,), initializer="zeros") if offset else None
        self.blocks, self.norm = blocks, LayerNorm(width)

    def call(self, feed: Feed, source: Encoded, other: Encoded | None = None) -> Encoded:
        states = tf.cast(source.states, tf.float32)  # The residual stream keeps full precision.
        if self.offset is not None:
            states += self.offset.value
        if self.positions:
            states += position_signal(source.mask, self.width)
        rows = feed.dropout(tf.reshape(states, [-1, self.width]), self.keep_probability)
        bias = Memory.of(source, self.compute_dtype).bias
        memory = None if other is None else Memory.of(other, self.compute_dtype)
        for block in self.blocks:
            rows = block(rows, bias, memory, feed)
        return Encoded.from_rows(self.norm(rows), source.mask)
