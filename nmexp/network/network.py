"""The layers of a set of parts, each made once and run once."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from nmexp.data.sequences import Ids
from nmexp.data.workspace import Workspace
from nmexp.nn import GPUS, keras, tf
from nmexp.nn.basic import Layer, named_weights
from nmexp.nn.signals import Feed
from nmexp.nn.threads import shard_count
from nmexp.parts.ctc_decoder import CTCDecoder
from nmexp.parts.embedded_sequence import embedded_inputs
from nmexp.parts.part import Builder, Part, in_running_order
from nmexp.runtime.frame_reader import Backend, Item, Result
from nmexp.search.frames import Floats

IDS = tf.TensorSpec([None, None], tf.int32)


class Network:
    def __init__(
        self, outputs: Sequence[Part], workspace: Workspace, precision: str = "float32"
    ) -> None:
        self.layers: dict[Part, Any] = {}
        self._builder = Builder(workspace.vocabulary, self._layer_of)
        users_policy = keras.config.dtype_policy()
        keras.config.set_dtype_policy("float32" if precision == "float32" else f"mixed_{precision}")
        try:
            for part in in_running_order(outputs):
                self._layer_of(part)
        finally:
            keras.config.set_dtype_policy(users_policy)
        # A shared weight goes by the name of its lender, whose layer is made first.
        by_identity: dict[int, tuple[str, keras.Variable]] = {}
        for part, layer in self.layers.items():
            for key, weight in named_weights(layer, part.name):
                by_identity.setdefault(id(weight), (key, weight))
        self.weights = dict(by_identity.values())

    def _layer_of(self, part: Part) -> Layer:
        if part not in self.layers:
            self.layers[part] = part.layer(self._builder)
        return self.layers[part]

    def run(self, outputs: Sequence[Part], feed: Feed) -> dict[Part, Any]:
        results: dict[Part, Any] = {}
        for part in in_running_order(outputs):
            results[part] = self.layers[part](feed, *(results[each] for each in part.inputs()))
        return results

    def arrays(self) -> dict[str, np.ndarray]:
        return {key: weight.numpy() for key, weight in self.weights.items()}

    def assign(self, arrays: Mapping[str, np.ndarray]) -> None:
        for key, weight in self.weights.items():
            weight.assign(arrays[key])

    def logit_graph(self, decoder: CTCDecoder) -> Any:
        """The traced function behind every backend: padded ids [B, S] to logits [B * T, V + 1]."""
        names = [sequence.name for sequence in embedded_inputs([decoder])]

        def logits(*sources: tf.Tensor) -> tf.Tensor:
            outputs = self.run([decoder], Feed(dict(zip(names, sources, strict=True))))
            return tf.cast(outputs[decoder].rows, tf.float32)

        return tf.function(logits, autograph=False).get_concrete_function(
            *(tf.TensorSpec([None, None], tf.int32, f"source_{i}") for i in range(len(names)))
        )


class TensorFlowBackend(Backend):
    """Runs a network with its current weights, on a GPU if there is one."""

    batch_tokens = 8192 if GPUS else 1024

    def __init__(self, network: Network, decoder: CTCDecoder) -> None:
        self._network = network  # The graph does not keep its weights alive.
        self._graph = network.logit_graph(decoder)
        self._workers = ThreadPoolExecutor(shard_count())

    def map(self, work: Callable[[Item], Result], batches: Sequence[Item]) -> Iterable[Result]:
        return self._workers.map(work, batches)

    def run(self, sources: Sequence[Ids], read: Callable[[Floats], Result]) -> Result:
        try:
            logits = self._graph(*map(tf.constant, sources))
        except tf.errors.ResourceExhaustedError as error:
            raise MemoryError(error.message) from None
        return read(np.asarray(logits))
