"""How a recurrent decoder makes its first state, and what precedes its output layer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from nmexp.errors import require
from nmexp.keys import Training
from nmexp.parts.activations import TANH, ActivationFunction
from nmexp.ranges import KeepProbability, PositiveInt

if TYPE_CHECKING:
    from nmexp.nn.recurrent_decoder import FeedForward, FirstState


@dataclass(kw_only=True, frozen=True)
class OutputProjection:
    """Dense layers over the state, the last token and the attentions' contexts."""

    layer_sizes: Sequence[PositiveInt]
    activation: ActivationFunction | Literal["maxout"] = TANH
    dropout_keep_prob: Training[KeepProbability] = 1.0

    def __post_init__(self) -> None:
        require(("layer_sizes", self.layer_sizes, "give at least one size."))

    def layer(self, inputs: int) -> "FeedForward":
        from nmexp.nn.basic import Linear
        from nmexp.nn.recurrent_decoder import FeedForward, maxout

        activation, pieces = (self.activation, 1) if callable(self.activation) else (maxout, 2)
        outputs = [size * pieces for size in self.layer_sizes]
        linears = list(map(Linear, [inputs, *self.layer_sizes], outputs))
        return FeedForward(linears, activation, self.dropout_keep_prob)


def nonlinear_output(
    output_size: PositiveInt,
    activation_fn: ActivationFunction = TANH,
    dropout_keep_prob: KeepProbability = 1.0,
) -> OutputProjection:
    return OutputProjection(
        layer_sizes=[output_size], activation=activation_fn, dropout_keep_prob=dropout_keep_prob
    )


def maxout_output(
    maxout_size: PositiveInt, dropout_keep_prob: KeepProbability = 1.0
) -> OutputProjection:
    return OutputProjection(
        layer_sizes=[maxout_size], activation="maxout", dropout_keep_prob=dropout_keep_prob
    )


@dataclass(kw_only=True, frozen=True)
class EncoderProjection:
    source: Literal["summaries", "means", "nothing"] = "summaries"
    is_dense: bool = True
    activation: ActivationFunction | None = None
    dropout_keep_prob: Training[KeepProbability] = 1.0

    def layer(self, inputs: int, width: int) -> "FirstState":
        from nmexp.nn.basic import Linear
        from nmexp.nn.recurrent_decoder import FeedForward, FirstState

        if self.source == "nothing":
            return FirstState(width, None, from_means=False)
        linears = [Linear(inputs, width)] if self.is_dense else []
        projection = FeedForward(linears, self.activation, self.dropout_keep_prob)
        return FirstState(width, projection, from_means=self.source == "means")


CONCATENATED = EncoderProjection(is_dense=False)
EMPTY = EncoderProjection(source="nothing")


def linear_encoder_projection(
    dropout_keep_prob: KeepProbability = 1.0, activation: ActivationFunction | None = None
) -> EncoderProjection:
    return EncoderProjection(activation=activation, dropout_keep_prob=dropout_keep_prob)


def nematus_projection(dropout_keep_prob: KeepProbability = 1.0) -> EncoderProjection:
    return EncoderProjection(source="means", activation=TANH, dropout_keep_prob=dropout_keep_prob)
