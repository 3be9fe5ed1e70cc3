"""Layers that read and write single words by their spelling. C is a sentence's bytes."""

from typing import Any, NamedTuple

import tensorflow as tf

from nmexp.nn.autoregressive import Autoregressive
from nmexp.nn.basic import Layer, LayerNorm, Linear
from nmexp.nn.recurrent_decoder import RecurrentDecoding
from nmexp.nn.sequence import EmbeddingTable, single_state
from nmexp.nn.signals import Encoded, Feed


class Ids(Layer):
    def __init__(self, series: str) -> None:
        super().__init__()
        self.series = series

    def call(self, feed: Feed) -> tf.Tensor:
        return feed.series[self.series]


def places_of(chosen: tf.Tensor) -> tf.Tensor:
    """[1 + N, 2]: a place with no word, so that no batch is empty, then those `chosen` [B, S]."""
    return tf.concat([[[0, -1]], tf.cast(tf.where(chosen), tf.int32)], 0)


def spellings_at(places: tf.Tensor, spelt: tf.Tensor, end: int) -> tf.Tensor:
    """From sentences [B, C] in which each word closes with `end`, padded words [N, longest]."""
    length = tf.shape(spelt)[1]
    words = tf.where(
        spelt < 0, 2**30, tf.cumsum(tf.cast(spelt == end, tf.int32), 1, exclusive=True)
    )
    own, wanted = tf.gather(words, places[:, 0]), places[:, 1:]  # [N, C], [N, 1]
    first, count = (
        tf.reduce_sum(tf.cast(each, tf.int32), 1, keepdims=True)
        for each in (own < wanted, own == wanted)
    )
    offsets = tf.range(tf.maximum(tf.reduce_max(count), 1))
    cells = places[:, :1] * length + tf.minimum(first + offsets, length - 1)
    return tf.where(offsets < count, tf.gather(tf.reshape(spelt, [-1]), cells), -1)


class Composition(Layer):
    """Vectors made from bytes replace those of all words, or are added to that of `unknown`."""

    def __init__(
        self,
        table: EmbeddingTable,
        reader: Layer,
        projection: Linear,
        *,
        words: str,
        skipped: int,
        unknown: int | None,
        end: int,
    ) -> None:
        """`words` names their ids in the feed, of which the first `skipped` stand for no word."""
        super().__init__()
        self.table, self.reader, self.projection = table, reader, projection
        self.norm = LayerNorm(projection.kernel.shape[0])
        self.words, self.skipped, self.unknown, self.end = words, skipped, unknown, end

    def call(self, feed: Feed, words: Encoded, spelt: tf.Tensor) -> Encoded:
        ids = feed.series[self.words]
        chosen = ids > self.end if self.unknown is None else ids == self.unknown
        spellings = spellings_at(places_of(chosen) - [0, self.skipped], spelt, self.end)
        vectors = self.table(spellings) * self.table.vectors.shape[1] ** 0.5
        read = self.reader(feed, Encoded(vectors, tf.cast(spellings >= 0, tf.float32)))
        composed = tf.cast(self.projection(self.norm(read.summary)), words.states.dtype)
        rows = tf.cumsum(tf.reshape(tf.cast(chosen, tf.int32), [-1]))
        placed = tf.reshape(tf.gather(composed, rows), tf.shape(words.states))
        if self.unknown is not None:
            # Were they to mark a word as unknown too, the composed vectors would grow all alike.
            placed += words.states
        return Encoded(tf.where(tf.expand_dims(chosen, -1), placed, words.states), words.mask)


class Written(NamedTuple):
    outputs: tf.Tensor  # [B, U, D]: the word decoder's, each of which predicts one of `words`
    words: tf.Tensor  # [B, U]


class Speller(Autoregressive):
    """Spells the last of the words that it is given. It learns from all that are `unknown`."""

    def __init__(
        self, words: Autoregressive, letters: RecurrentDecoding, unknown: int, end: int
    ) -> None:
        Layer.__init__(self)  # Its tokens are those of `letters`.
        self._words, self.letters, self.unknown, self.end = words, letters, unknown, end
        self.start_token = letters.start_token

    def call(self, feed: Feed, context: Any, words: tf.Tensor) -> Written:
        outputs, _ = self._words.whole(feed, context, self._words.before_each(words))
        return Written(tf.reshape(outputs, [tf.shape(words)[0], -1, outputs.shape[-1]]), words)

    def _context(self, feed: Feed, outputs: tf.Tensor) -> Any:
        """The word decoder's output starts the spelling, and is the context of each step."""
        state = single_state(outputs)
        return self.letters(feed, state, self.letters.attentions[0](feed, state))

    def _last(self, feed: Feed, written: Written) -> Any:
        last = tf.maximum(tf.reduce_sum(tf.cast(written.words >= 0, tf.int32), 1) - 1, 0)
        return self._context(feed, tf.gather(written.outputs, last, batch_dims=1))

    def start(self, context: Written, batch: tf.Tensor) -> Any:
        return self.letters.start(self._last(Feed({}), context), batch)

    def step(self, context: Written, state: Any, previous: tf.Tensor) -> tuple[tf.Tensor, Any]:
        return self.letters.step(self._last(Feed({}), context), state, previous)

    def whole(
        self, feed: Feed, context: Written, previous: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        return self.letters.whole(feed, self._last(feed, context), previous)

    def logits(self, outputs: tf.Tensor) -> tf.Tensor:
        return self.letters.logits(outputs)

    def loss_sum(self, feed: Feed, context: Written, labels: tf.Tensor) -> tf.Tensor:
        places = places_of(context.words == self.unknown)
        outputs = tf.gather_nd(context.outputs, tf.maximum(places, 0))
        spellings = spellings_at(places, labels, self.end)
        return self.letters.loss_sum(feed, self._context(feed, outputs), spellings)
