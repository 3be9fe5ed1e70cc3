"""The recurrent decoder."""

from typing import Any, NamedTuple

import tensorflow as tf

from nmexp.nn.autoregressive import Autoregressive
from nmexp.nn.basic import Activation, Layer, Linear
from nmexp.nn.cells import Cell, CellState, over_positions
from nmexp.nn.recurrent_attention import StepAttention
from nmexp.nn.signals import Encoded, Feed
from nmexp.nn.tokens import Lexicon


class FeedForward(Layer):
    def __init__(
        self, linears: list[Linear], activation: Activation | None, keep_probability: float
    ) -> None:
        super().__init__()
        self.linears, self.activation, self.keep_probability = linears, activation, keep_probability

    def call(self, feed: Feed, rows: tf.Tensor) -> tf.Tensor:
        for linear in self.linears:
            rows = linear(rows) if self.activation is None else self.activation(linear(rows))
            rows = feed.dropout(rows, self.keep_probability)
        return rows


def maxout(rows: tf.Tensor) -> tf.Tensor:
    return tf.maximum(*tf.split(rows, 2, -1))


class FirstState(Layer):
    """Made from the encoders' summaries or mean states. Without a `projection`, there is none."""

    def __init__(self, width: int, projection: FeedForward | None, *, from_means: bool) -> None:
        super().__init__()
        self.width, self.projection, self.from_means = width, projection, from_means

    def call(self, feed: Feed, encoded: list[Encoded]) -> list[tf.Tensor]:
        if self.projection is None:
            return []
        vectors = [each.mean if self.from_means else each.summary for each in encoded]
        joined = tf.concat([tf.cast(vector, self.compute_dtype) for vector in vectors], -1)
        return [self.projection(feed, joined)]


class Context(NamedTuple):
    first_state: list[tf.Tensor]  # [B, D], or nothing for zeros
    memories: tuple[Any, ...]


class State(NamedTuple):
    cells: tuple[CellState, ...]
    contexts: tuple[tf.Tensor, ...]  # what the attentions gave, if the next input includes it


class RecurrentDecoding(Autoregressive):
    def __init__(
        self,
        lexicon: Lexicon,
        *,
        first_state: FirstState,
        cells: list[Cell],
        attentions: list[StepAttention],
        fed_back_widths: list[int],
        conditional_cell: Cell | None,
        readout: FeedForward,
        keep_probability: float,
        teacher_forcing: float,
    ) -> None:
        super().__init__(lexicon)
        self.first_state, self.cells, self.conditional_cell = first_state, cells, conditional_cell
        self.attentions, self.fed_back_widths, self.readout = attentions, fed_back_widths, readout
        self.queries = [Linear(first_state.width, a.query_width, bias=False) for a in attentions]
        self.keep_probability, self.teacher_forcing = keep_probability, teacher_forcing

    def call(self, feed: Feed, *inputs: Any) -> Context:
        """The inputs are the encoders' outputs, then the attentions' memories."""
        encoders = len(inputs) - len(self.attentions)
        return Context(self.first_state(feed, inputs[:encoders]), inputs[encoders:])

    def start(self, context: Context, batch: tf.Tensor) -> State:
        (first,) = context.first_state or [
            tf.zeros([batch, self.first_state.width], self.compute_dtype)
        ]
        nothing = (tf.zeros([batch, w], first.dtype) for w in self.fed_back_widths)
        return State(tuple(cell.start(first) for cell in self.cells), tuple(nothing))

    def step(self, context: Context, state: State, previous: tf.Tensor) -> tuple[tf.Tensor, State]:
        feed = Feed({})
        features, _, state = self._turn(feed, context, state, self._read(feed, previous))
        return self.readout(feed, features), state

    def whole(
        self, feed: Feed, context: Context, previous: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        guesses = feed.is_training and self.teacher_forcing < 1

        def turn(position: tf.Tensor, embedded: tf.Tensor, carried: tuple[State, tf.Tensor]) -> Any:
            (state, guess), noise = carried, feed.at(position)
            if guesses:
                is_taught = noise.uniform(tf.shape(guess))[:, None] < self.teacher_forcing
                embedded = tf.where(is_taught, embedded, self._read(noise, guess))
            features, weights, state = self._turn(noise, context, state, embedded)
            if guesses:
                guess = tf.argmax(self.logits(self.readout(Feed({}), features)), -1, tf.int32)
            return [features, weights], (state, guess)

        carried = self.start(context, tf.shape(previous)[0]), previous[:, 0]
        features, weights = over_positions(turn, self._read(feed, previous), carried, 2)
        width = self.readout.linears[0].kernel.shape[0]
        return self.readout(feed, tf.reshape(features, [-1, width])), weights

    def _read(self, feed: Feed, ids: tf.Tensor) -> tf.Tensor:
        return feed.dropout(tf.cast(self.embed(ids), self.compute_dtype), self.keep_probability)

    def _turn(
        self, feed: Feed, context: Context, state: State, embedded: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor, State]:
        """What the readout sees, the first attention's weights, and the next state."""
        rows, cells = tf.concat([embedded, *state.contexts], -1), []
        for cell, before in zip(self.cells, state.cells, strict=True):
            cells.append(cell(cell.reading(rows), before))
            rows = feed.dropout(cells[-1][0], self.keep_probability)
        answers = [
            attention.attend(feed, memory, query(cells[-1][0]))
            for attention, memory, query in zip(
                self.attentions, context.memories, self.queries, strict=True
            )
        ]
        contexts = tuple(vector for vector, _ in answers)
        if (second := self.conditional_cell) is not None:
            cells[-1] = second(second.reading(tf.concat(contexts, -1)), cells[-1])
            rows = feed.dropout(cells[-1][0], self.keep_probability)
        weights = answers[0][1] if answers else rows[:, :0]
        following = State(tuple(cells), contexts if self.fed_back_widths else ())
        return tf.concat([rows, embedded, *contexts], -1), weights, following
