"""What every autoregressive decoder offers.

Calling the layer gives its *context*, whose tensors have one row for each sentence. Its *state*
has one row for each hypothesis, the same number for each sentence, so that reordering a beam is
one gather.
"""

from abc import ABC, abstractmethod
from typing import Any

import tensorflow as tf

from nmexp.nn.signals import Feed
from nmexp.nn.tokens import TokenLayer, cross_entropy


class Autoregressive(TokenLayer, ABC):
    @abstractmethod
    def start(self, context: Any, batch: tf.Tensor) -> Any:
        """The state of one empty hypothesis for each sentence."""

    @abstractmethod
    def step(self, context: Any, state: Any, previous: tf.Tensor) -> tuple[tf.Tensor, Any]:
        """From each hypothesis's last token [N], its output [N, D] and its next state."""

    @abstractmethod
    def whole(self, feed: Feed, context: Any, previous: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """From all the last tokens [B, U], the outputs [B * U, D] and the attention [B, U, S]."""

    def before_each(self, labels: tf.Tensor) -> tf.Tensor:
        return tf.pad(labels[:, :-1], [[0, 0], [1, 0]], constant_values=self.start_token)

    def forced(self, feed: Feed, context: Any, labels: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The logits [B * U, V] that should predict `labels` [B, U], and the attention."""
        outputs, attention = self.whole(feed, context, self.before_each(labels))
        return self.logits(outputs), attention

    def loss_sum(self, feed: Feed, context: Any, labels: tf.Tensor) -> tf.Tensor:
        logits, _ = self.forced(feed, context, labels)
        return cross_entropy(logits, tf.reshape(labels, [-1]), self.smoothing)
