"""Layers that let a second source of knowledge into a model, as far as a learnt gate allows."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from nmexp.nn.attention import Attended, Attention, Source
from nmexp.nn.autoregressive import Autoregressive
from nmexp.nn.basic import Layer, Linear
from nmexp.nn.sequence import end_to_end
from nmexp.nn.signals import Encoded, Feed

MOSTLY_OPEN = 2.0


class Gate(Layer):
    """g * a + (1 - g) * b, where g = sigmoid(W [a; b]). It starts near a, which may be trained."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.linear = Linear(2 * width, width, initializer="zeros")

    def call(self, first: tf.Tensor, second: tf.Tensor) -> tf.Tensor:
        gate = tf.sigmoid(self.linear(tf.concat([first, second], -1)) + MOSTLY_OPEN)
        return second + gate * (first - second)


class EncoderCombination(Layer):
    def __init__(self, attention: Attention) -> None:
        super().__init__()
        self.attention, self.gate = attention, Gate(attention.width)

    def call(self, feed: Feed, source: Encoded, *translations: Encoded) -> Encoded:
        rows = tf.cast(source.rows, self.compute_dtype)
        memory = self.attention.remember(Source.of(end_to_end(*translations), self.compute_dtype))
        mixed = self.gate(rows, self.attention(rows, memory, feed).rows)
        return Encoded.from_rows(mixed, source.mask)._replace(own_summary=source.own_summary)


class GatedAttention(Attention):
    """An attention to the source, whose weights keep their names, gated with `second`."""

    def __init__(self, *arguments: Any, second: Attention, **keys: Any) -> None:
        super().__init__(*arguments, **keys)
        self.second, self.gate = second, Gate(self.width)

    def remember(self, sources: Any) -> Any:
        return super().remember(sources[0]), self.second.remember(sources[1])

    def call(self, rows: tf.Tensor, memories: Any, feed: Feed) -> Attended:
        own = super().call(rows, memories[0], feed)
        return own._replace(rows=self.gate(own.rows, self.second(rows, memories[1], feed).rows))


class Fusion(Autoregressive):
    """The output layer reads a language model's gated state beside the decoder's own.

    Its weights for that state start at zero, so training starts from the decoder as it is.
    """

    def __init__(self, members: Sequence[Autoregressive], widths: Sequence[int]) -> None:
        Layer.__init__(self)  # It has no tokens of its own.
        self._members, (width, model_width) = tuple(members), widths
        self.start_token, self.smoothing = members[0].start_token, members[0].smoothing
        self.gate = Linear(model_width, 1)
        self.projection = Linear(model_width, width, bias=False, initializer="zeros")

    def call(self, feed: Feed, *contexts: Any) -> Any:
        return contexts

    def start(self, context: Any, batch: tf.Tensor) -> Any:
        return [m.start(own, batch) for m, own in zip(self._members, context, strict=True)]

    def step(self, context: Any, state: Any, previous: tf.Tensor) -> tuple[tf.Tensor, Any]:
        outputs, own_state = self._members[0].step(context[0], state[0], previous)
        model_outputs, model_state = self._members[1].step(context[1], state[1], previous)
        return self._fused(outputs, model_outputs), [own_state, model_state]

    def whole(self, feed: Feed, context: Any, previous: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        outputs, attention = self._members[0].whole(feed, context[0], previous)
        # Without dropout, as the language model is when it is used.
        model_outputs, _ = self._members[1].whole(Feed({}), context[1], previous)
        return self._fused(outputs, model_outputs), attention

    def logits(self, outputs: tf.Tensor) -> tf.Tensor:
        return self._members[0].logits(outputs)

    def _fused(self, outputs: tf.Tensor, model_outputs: tf.Tensor) -> tf.Tensor:
        return outputs + self.projection(tf.sigmoid(self.gate(model_outputs)) * model_outputs)
