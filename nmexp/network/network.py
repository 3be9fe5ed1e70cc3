"""The layers of a set of parts, each made once and run once."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from nmexp.data.workspace import Workspace
from nmexp.errors import UserError
from nmexp.nn import keras, tf
from nmexp.nn.basic import Layer, named_weights
from nmexp.nn.signals import Feed
from nmexp.parts.ctc_decoder import CTCDecoder
from nmexp.parts.decoder import Decoder
from nmexp.parts.embedded_sequence import embedded_inputs
from nmexp.parts.part import Builder, Part, in_running_order

IDS = tf.TensorSpec([None, None], tf.int32)


class Network:
    def __init__(
        self, outputs: Sequence[Part], workspace: Workspace, precision: str = "float32"
    ) -> None:
        self.precision = precision
        self.layers: dict[Part, Any] = {}
        self._builder = Builder(workspace.vocabulary, self._layer_of)
        users_policy = keras.config.dtype_policy()
        keras.config.set_dtype_policy("float32" if precision == "float32" else f"mixed_{precision}")
        try:
            for part in in_running_order(outputs):
                self._layer_of(part)
            self._build_lazy_layers(outputs)
        finally:
            keras.config.set_dtype_policy(users_policy)
        # A shared weight goes by the name of its lender, whose layer is made first.
        by_identity: dict[int, tuple[str, keras.Variable]] = {}
        for part, layer in self.layers.items():
            for key, weight in named_weights(layer, part.name):
                by_identity.setdefault(id(weight), (key, weight))
        self.weights = dict(by_identity.values())

    def _build_lazy_layers(self, outputs: Sequence[Part]) -> None:
        """An ordinary Keras layer makes its weights only when it is first called."""
        layers = (inner for layer in self.layers.values() for inner in layer._flatten_layers())
        if not all(layer.built for layer in layers):
            ids = tf.ones([1, 8], tf.int32)
            feed = Feed(defaultdict(lambda: ids))
            self.run(outputs, feed)
            decoders = [part for part in outputs if isinstance(part, Decoder)]
            self.loss_sums(decoders, Feed(feed.series, tf.zeros([2], tf.int64)), tf.zeros([]))

    def _layer_of(self, part: Part) -> Layer:
        if part not in self.layers:
            lender = part.lender
            self.layers[part] = self._layer_of(lender) if lender else part.layer(self._builder)
        return self.layers[part]

    def own_weights(self, part: Part) -> dict[str, keras.Variable]:
        """Under their names within the part."""
        return {key[1:]: weight for key, weight in named_weights(self.layers[part], "")}

    def weights_of(self, parts: Sequence[Part]) -> dict[str, keras.Variable]:
        """Those that the parts use, borrowed ones included."""
        used = {id(weight) for part in parts for weight in self.own_weights(part).values()}
        return {key: weight for key, weight in self.weights.items() if id(weight) in used}

    def run(
        self, outputs: Sequence[Part], feed: Feed, known: Mapping[Part, Any] | None = None
    ) -> dict[Part, Any]:
        results = dict(known or {})
        for part in in_running_order(outputs):
            if part not in results:
                results[part] = self.layers[part](feed, *(results[each] for each in part.inputs()))
        return results

    def loss_sums(
        self, decoders: Sequence[Decoder], feed: Feed, done: tf.Tensor
    ) -> list[tf.Tensor]:
        """Each decoder's, when the share `done` of the training is over."""
        results = self.run(decoders, feed)
        for decoder in decoders:
            if isinstance(decoder, CTCDecoder) and (frames := decoder.glanced_at):
                given = results[frames], results[decoder], feed.series[decoder.name]
                revealed = self.layers[decoder].revealed(feed, *given, decoder.glancing_at(done))
                before = {p: r for p, r in results.items() if frames not in in_running_order([p])}
                results = self.run(decoders, feed, before | {frames: revealed})
        return [self.layers[d].loss_sum(feed, results[d], feed.series[d.name]) for d in decoders]

    def arrays(self) -> dict[str, np.ndarray]:
        return {key: weight.numpy() for key, weight in self.weights.items()}

    def assign(self, arrays: Mapping[str, np.ndarray]) -> None:
        for key, weight in self.weights.items():
            if key not in arrays:
                raise UserError(
                    f"The checkpoint has no weight {key}. Its layer has changed since, or an "
                    "older nmexp never trained that weight. Train the model again."
                )
            weight.assign(arrays[key])

    def traced(self, outputs: Sequence[Part], function: Callable[..., Any], *specs: Any) -> Any:
        """A graph that takes padded ids for each input of `outputs`, and then `specs`.

        `function` gets what the parts gave, and the further arguments.
        """
        names = [sequence.name for sequence in embedded_inputs(outputs)]

        def graph(*arguments: Any) -> Any:
            feed = Feed(dict(zip(names, arguments, strict=False)))
            return function(self.run(outputs, feed), *arguments[len(names) :])

        sources = (tf.TensorSpec(IDS.shape, IDS.dtype, f"source_{i}") for i in range(len(names)))
        return tf.function(graph, autograph=False).get_concrete_function(*sources, *specs)
