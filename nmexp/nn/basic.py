"""Small layers that the larger ones are made of."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import keras
import numpy as np
import tensorflow as tf

LAYER_NORM_EPSILON = 1e-6

Activation = Callable[[tf.Tensor], tf.Tensor]

_KERAS_ATTRIBUTES = frozenset(vars(keras.Layer()))


class Layer(keras.Layer):
    """A Keras layer that makes its weights at once and takes plain Python arguments."""

    def __init__(self) -> None:
        super().__init__()
        self.built = True

    def __call__(self, *arguments: Any) -> Any:
        # Keras's own wrapper refuses a Feed and casts masks, and nothing here needs its services.
        return self.call(*arguments)

    def cast(self, weight: keras.Variable) -> tf.Tensor:
        """A float32 weight in the precision of the computation."""
        return tf.cast(weight.value, self.compute_dtype)


class Function(Layer):
    """A part's layer that has no weights."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__()
        self._function = function

    def call(self, feed: object, *inputs: Any) -> Any:
        return self._function(*inputs)


def named_weights(layer: keras.Layer, path: str) -> list[tuple[str, keras.Variable]]:
    """Return every weight below a layer, under a key made of attribute names.

    A weight that can be reached in several ways is listed under each, by public attributes first.
    """
    found = list(_weights_below(layer, path, (), is_public=True))
    known = {id(weight) for _, weight in found}
    for key, weight in _weights_below(layer, path, (), is_public=False):
        if id(weight) not in known:
            known.add(id(weight))
            found.append((key, weight))
    return found


def _weights_below(
    owner: object, path: str, above: tuple[int, ...], *, is_public: bool
) -> Iterator[tuple[str, keras.Variable]]:
    members: Iterable[tuple[str, object]] = ()
    if isinstance(owner, keras.Variable):
        yield path, owner
    elif isinstance(owner, keras.Layer):
        own = (name for name in vars(owner) if name not in _KERAS_ATTRIBUTES)
        names = [name for name in own if not (is_public and name.startswith("_"))]
        # Keras's own lists come last, as they hold what the attributes do, under no stable name.
        names += (
            [] if is_public else ["_layers", "_trainable_variables", "_non_trainable_variables"]
        )
        members = [(f"{path}/{name}", vars(owner)[name]) for name in names]
    elif isinstance(owner, list) or (isinstance(owner, tuple) and not is_public):
        members = [(f"{path}.{index}", member) for index, member in enumerate(owner)]
    elif isinstance(owner, dict) and not is_public:
        members = [(f"{path}.{key}", member) for key, member in owner.items()]
    for key, member in members:
        if id(member) not in above:
            yield from _weights_below(member, key, (*above, id(owner)), is_public=is_public)


class _Pass(keras.Layer):
    """Runs layers as its own, so that Keras keeps every loss that they add along the way."""

    def __init__(self, layers: Iterable[keras.Layer], work: Callable[[], Any]) -> None:
        super().__init__(dtype="float32", name="network")
        self.members, self.work, self.built = list(layers), work, True

    def call(self, nothing: tf.Tensor) -> Any:
        return self.work()


def with_added_losses(
    layers: Iterable[keras.Layer], work: Callable[[], list[tf.Tensor]]
) -> tuple[list[tf.Tensor], tf.Tensor]:
    """Return what `work` gives, and the sum of the layers' `add_loss` and regularisers in it."""
    whole = _Pass(layers, work)
    results = whole(tf.zeros([]))
    return results, tf.add_n([0.0, *(tf.reduce_sum(tf.cast(x, tf.float32)) for x in whole.losses)])


class Linear(Layer):
    def __init__(
        self, inputs: int, outputs: int, *, bias: bool = True, initializer: str = "glorot_uniform"
    ) -> None:
        super().__init__()
        self.kernel = self.add_weight(shape=(inputs, outputs), initializer=initializer)
        self.bias = self.add_weight(shape=(outputs,), initializer="zeros") if bias else None

    def call(self, rows: tf.Tensor) -> tf.Tensor:
        """[N, inputs] -> [N, outputs]"""
        product = tf.matmul(rows, self.cast(self.kernel))
        return product if self.bias is None else tf.nn.bias_add(product, self.cast(self.bias))

    def each(self, states: tf.Tensor) -> tf.Tensor:
        """[B, T, inputs] -> [B, T, outputs]"""
        inputs, outputs = self.kernel.shape
        rows = self(tf.reshape(tf.cast(states, self.compute_dtype), [-1, inputs]))
        return tf.reshape(rows, [tf.shape(states)[0], -1, outputs])


class LayerNorm(Layer):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.scale = self.add_weight(shape=(width,), initializer="ones")
        self.bias = self.add_weight(shape=(width,), initializer="zeros")

    def call(self, rows: tf.Tensor) -> tf.Tensor:
        standard = tf.cast(_standardise(rows), self.compute_dtype)
        return tf.nn.bias_add(standard * self.cast(self.scale), self.cast(self.bias))


@tf.custom_gradient
def _standardise(rows: tf.Tensor) -> Any:
    centred = rows - tf.reduce_mean(rows, -1, keepdims=True)
    variance = tf.reduce_mean(tf.square(centred), -1, keepdims=True)
    inverse_deviation = tf.math.rsqrt(variance + LAYER_NORM_EPSILON)
    standard = centred * inverse_deviation

    def gradient(upstream: tf.Tensor) -> tf.Tensor:
        # Half the passes over memory that automatic differentiation would make.
        along = tf.reduce_mean(upstream * standard, -1, keepdims=True)
        mean = tf.reduce_mean(upstream, -1, keepdims=True)
        return (upstream - mean - standard * along) * inverse_deviation

    return standard, gradient


def position_signal(positions: tf.Tensor, width: int) -> tf.Tensor:
    """[T] -> [T, width]: all sines, then all cosines. Computed, so no length is too long."""
    half = width // 2
    frequencies = 10000.0 ** (-np.arange(half) / max(half - 1, 1))
    # A cosine is a shifted sine, and an odd width ends in a column of zeros.
    frequencies = np.pad(np.tile(frequencies, 2), (0, width % 2)).astype(np.float32)
    phases = np.pad(np.repeat([0, np.pi / 2], half), (0, width % 2)).astype(np.float32)
    return tf.sin(tf.expand_dims(tf.cast(positions, tf.float32), -1) * frequencies + phases)
