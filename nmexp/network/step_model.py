"""Autoregressive networks, one or an ensemble, as the graphs that a search calls."""

from collections.abc import Sequence
from functools import cached_property
from itertools import islice
from threading import Lock
from typing import Any, NamedTuple

import numpy as np

from nmexp.data.sequences import Field, Ids
from nmexp.data.vocabulary import Vocabulary
from nmexp.network.network import IDS, Network
from nmexp.network.workers import GraphWorkers, call, ids
from nmexp.nn import GPUS, tf
from nmexp.nn.autoregressive import Autoregressive
from nmexp.nn.signals import Feed
from nmexp.parts.decoder import AutoregressiveDecoder
from nmexp.parts.embedded_sequence import embedded_inputs
from nmexp.parts.part import Part
from nmexp.runtime.stepwise import StepModel
from nmexp.search.stepwise import Continuations, Step

INDICES = tf.TensorSpec([None], tf.int32)


class Member(NamedTuple):
    network: Network
    decoder: AutoregressiveDecoder
    fields: Sequence[Field]
    weight: float = 1.0

    @property
    def layer(self) -> Autoregressive:
        return self.network.layers[self.decoder]


class TensorFlowStepModel(GraphWorkers, StepModel):
    """An ensemble's probability is the weighted mean of its members'."""

    batch_tokens = 32768 if GPUS else 5000

    def __init__(self, members: Sequence[Member], target: Vocabulary) -> None:
        super().__init__()
        self.members, self.target, self._tracing = members, target, Lock()
        self.fields = [field for member in members for field in member.fields]
        origins: list[Part] = [*embedded_inputs([members[0].decoder])]
        sources = members[0].decoder.attended
        self.attended = [(origins.index(each.origin), each.states_per_token) for each in sources]
        self._hidden = np.zeros(len(target), np.float32)
        self._hidden[[*members[0].decoder.never_written(target), target.end]] = -np.inf

    def start(self, sources: Sequence[Ids], width: int) -> Step:
        with self._tracing:
            begin, advance = self._search_graphs
        contexts, states = call(begin, *ids(*sources))
        count = tf.constant(min(width, len(self.target)))

        def step(
            sentences: np.ndarray, parents: np.ndarray, tokens: np.ndarray, banned: np.ndarray
        ) -> Continuations:
            nonlocal states
            arguments = ids(sentences, parents, tokens, banned)
            *offered, states = call(advance, contexts, states, *arguments, count)
            return Continuations(*map(np.asarray, offered))

        return step

    def force(self, sources: Sequence[Ids], labels: Ids) -> tuple[np.ndarray, np.ndarray]:
        with self._tracing:
            graph = self._force_graph
        scores, attention = call(graph, *ids(labels, *sources))
        return np.asarray(scores), np.asarray(attention)

    def _contexts(self, sources: Sequence[tf.Tensor]) -> list[Any]:
        remaining, contexts = iter(sources), []
        for network, decoder, *_ in self.members:
            names = [sequence.name for sequence in embedded_inputs([decoder])]
            feed = Feed(dict(zip(names, islice(remaining, len(names)), strict=True)))
            contexts.append(network.run([decoder], feed)[decoder])
        return contexts

    def _mixed(self, logits: Sequence[tf.Tensor]) -> tf.Tensor:
        scores = [tf.nn.log_softmax(tf.cast(each, tf.float32)) for each in logits]
        if len(scores) == 1:
            return scores[0]
        weights = np.array([member.weight for member in self.members], np.float32)
        shares = np.log(weights / weights.sum())[:, None, None]
        return tf.reduce_logsumexp(tf.stack(scores) + shares, 0)

    @cached_property
    def _search_graphs(self) -> tuple[Any, Any]:
        def begin(*sources: tf.Tensor) -> Any:
            contexts = self._contexts(sources)
            pairs, batch = zip(self.members, contexts, strict=True), tf.shape(sources[0])[0]
            return contexts, [member.layer.start(context, batch) for member, context in pairs]

        first = _traced(begin, *[IDS] * len(self.fields))
        carried = tf.nest.map_structure(_growing, first.structured_outputs)
        arguments = INDICES, INDICES, INDICES, IDS, tf.TensorSpec([], tf.int32)
        return first, _traced(self._advance, *carried, *arguments)

    def _advance(
        self,
        contexts: list[Any],
        states: list[Any],
        sentences: tf.Tensor,
        parents: tf.Tensor,
        tokens: tf.Tensor,
        banned: tf.Tensor,
        count: tf.Tensor,
    ) -> Any:
        logits, following = [], []
        for member, context, state in zip(
            self.members, _rows(contexts, sentences), _rows(states, parents), strict=True
        ):
            previous = tf.where(tokens < 0, member.layer.start_token, tokens)
            outputs, state = member.layer.step(context, state, previous)
            logits.append(member.layer.logits(outputs))
            following.append(state)
        scores = self._mixed(logits)
        allowed = tf.tensor_scatter_nd_update(
            scores + self._hidden, banned, tf.fill(tf.shape(banned)[:1], -np.inf)
        )
        best, best_tokens = tf.math.top_k(allowed, count)
        return best_tokens, best, scores[:, self.target.end], following

    @cached_property
    def _force_graph(self) -> Any:
        def force(labels: tf.Tensor, *sources: tf.Tensor) -> Any:
            pairs = zip(self.members, self._contexts(sources), strict=True)
            forced = [member.layer.forced(Feed({}), context, labels) for member, context in pairs]
            scores = self._mixed([logits for logits, _ in forced])
            picked = tf.gather(scores, tf.reshape(tf.maximum(labels, 0), [-1]), batch_dims=1)
            return tf.reshape(picked, tf.shape(labels)), tf.cast(forced[0][1], tf.float32)

        return _traced(force, *[IDS] * (1 + len(self.fields)))


def _traced(function: Any, *specs: Any) -> Any:
    return tf.function(function, autograph=False).get_concrete_function(*specs)


def _growing(tensor: tf.Tensor) -> tf.TensorSpec:
    """An axis that starts empty, as a cache's does, will grow."""
    return tf.TensorSpec([None, *(size or None for size in tensor.shape[1:])], tensor.dtype)


def _rows(nested: Any, indices: tf.Tensor) -> Any:
    return tf.nest.map_structure(lambda tensor: tf.gather(tensor, indices), nested)
