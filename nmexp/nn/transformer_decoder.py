"""The autoregressive Transformer decoder."""

from typing import Any

import tensorflow as tf

from nmexp.nn.attention import Source
from nmexp.nn.autoregressive import Autoregressive
from nmexp.nn.basic import LayerNorm, position_signal
from nmexp.nn.sequence import end_to_end
from nmexp.nn.signals import MASKED, Encoded, Feed
from nmexp.nn.tokens import Lexicon
from nmexp.nn.transformer import Block, Cache

Context = list[list[Any]]
"""For each block, the memory of each of its cross-attentions."""


class TransformerDecoding(Autoregressive):
    def __init__(
        self, lexicon: Lexicon, blocks: list[Block], *, strategy: str, keep_probability: float
    ) -> None:
        super().__init__(lexicon)
        self.width, self.heads = blocks[0].self_attention.width, blocks[0].self_attention.heads
        self.strategy, self.keep_probability = strategy, keep_probability
        self.blocks, self.norm = blocks, LayerNorm(self.width)

    def call(self, feed: Feed, *encoded: Encoded) -> Context:
        alone = {"flat": 0, "gated": 1}.get(self.strategy)
        sequences = encoded if alone is None else (*encoded[:alone], end_to_end(*encoded[alone:]))
        sources = [Source.of(sequence, self.compute_dtype) for sequence in sequences]
        side_by_side = self.strategy in ("parallel", "hierarchical", "gated")
        return [block.remember([sources] if side_by_side else sources) for block in self.blocks]

    def start(self, context: Context, batch: tf.Tensor) -> list[Cache]:
        empty = tf.zeros([batch, self.heads, 0, self.width // self.heads], self.compute_dtype)
        return [Cache(empty, empty) for _ in self.blocks]

    def step(
        self, context: Context, state: list[Cache], previous: tf.Tensor
    ) -> tuple[tf.Tensor, list[Cache]]:
        position = tf.shape(state[0].keys)[2:3]
        rows = self.embed(previous) + position_signal(position, self.width)
        unmasked = tf.zeros([tf.shape(rows)[0], 1, 1, 1], self.compute_dtype)
        caches = []
        for block, memories, past in zip(self.blocks, context, state, strict=True):
            rows, cache, _ = block(rows, unmasked, memories, Feed({}), past)
            caches.append(cache)
        return self.norm(rows), caches

    def whole(
        self, feed: Feed, context: Context, previous: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        batch, positions = tf.shape(previous)[0], tf.range(tf.shape(previous)[1])
        states = self.embed(previous) + position_signal(positions, self.width)
        rows = feed.dropout(tf.reshape(states, [-1, self.width]), self.keep_probability)
        # Padding comes last, so hiding the future hides it too.
        future = tf.cast(positions[None] > positions[:, None], self.compute_dtype) * MASKED
        bias = tf.tile(future[None, None], [batch, 1, 1, 1])
        for block, memories in zip(self.blocks, context, strict=True):
            rows, _, weights = block(rows, bias, memories, feed)
        return self.norm(rows), tf.reduce_mean(weights[0], 1) if weights else states[:, :, :0]
