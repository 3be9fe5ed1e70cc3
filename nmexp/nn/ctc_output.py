"""From frames to classes: the loss for training, and each frame's best tokens for search."""

from collections.abc import Sequence

import keras
import numpy as np
import tensorflow as tf

from nmexp.nn.attention import MASKED
from nmexp.nn.basic import Layer
from nmexp.nn.ctc_loss import ctc_loss
from nmexp.nn.sequence import EmbeddingTable
from nmexp.nn.signals import Encoded, Feed


class CTCOutput(Layer):
    def __init__(self, table: EmbeddingTable, *, bias: bool, banned: Sequence[int]) -> None:
        super().__init__()
        self.table = table
        self.blank, width = table.vectors.shape
        self.blank_vector = self.add_weight(
            shape=(1, width), initializer=keras.initializers.RandomNormal(stddev=width**-0.5)
        )
        self.bias = self.add_weight(shape=(self.blank + 1,), initializer="zeros") if bias else None
        self.banned = tuple(banned)

    def call(self, feed: Feed, frames: Encoded) -> Encoded:
        """Logits, [B, T, V + 1]."""
        matrix = tf.concat([self.cast(self.table.vectors), self.cast(self.blank_vector)], 0)
        logits = tf.matmul(tf.cast(frames.rows, self.compute_dtype), matrix, transpose_b=True)
        if self.bias is not None:
            logits = tf.nn.bias_add(logits, self.cast(self.bias))
        return Encoded.from_rows(logits, frames.mask)

    def loss_sum(self, logits: Encoded, labels: tf.Tensor) -> tf.Tensor:
        frame_counts = tf.cast(tf.reduce_sum(logits.mask, axis=1), tf.int32)
        return tf.reduce_sum(ctc_loss(logits.states, frame_counts, labels, self.blank))

    def best_tokens(self, logits: Encoded, width: tf.Tensor, columns: tf.Tensor) -> dict:
        """Log-probabilities of the blank, the `width` best tokens and the given `columns`."""
        scores = tf.nn.log_softmax(tf.cast(logits.states, tf.float32))
        penalty = np.zeros(self.blank + 1, np.float32)
        penalty[[*self.banned, self.blank]] = MASKED
        best = tf.math.top_k(scores + penalty, tf.minimum(width, self.blank))
        return {
            "blank": tf.gather(scores, self.blank, axis=2),
            "tokens": best.indices,
            "scores": best.values,
            "columns": tf.gather(scores, columns, axis=2, batch_dims=1),
        }
