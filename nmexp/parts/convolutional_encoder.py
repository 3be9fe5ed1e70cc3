"""Convolutional encoders."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from nmexp.errors import require
from nmexp.keys import Training
from nmexp.parts.activations import ActivationFunction
from nmexp.parts.part import Builder, Part, SequencePart
from nmexp.ranges import KeepProbability, NonNegativeInt, PositiveInt

if TYPE_CHECKING:
    from nmexp.nn.basic import Layer

Filters = Sequence[tuple[PositiveInt, PositiveInt]]
"""Pairs of a span in tokens and a number of filters."""


@dataclass(kw_only=True, eq=False)
class ConvolutionalEncoder(SequencePart):
    """Residual convolutions, gated unless an `activation` is given.

    The summary is the states' maximum or, with `summary_size`, a two-layer net over their tanh.
    """

    input_sequence: SequencePart
    conv_features: PositiveInt
    encoder_layers: PositiveInt
    kernel_width: PositiveInt = 5
    activation: ActivationFunction | None = None
    summary_size: PositiveInt | None = None
    dropout_keep_prob: Training[KeepProbability] = 1.0

    @property
    def width(self) -> int:
        return self.conv_features

    @property
    def summary_width(self) -> int:
        return self.summary_size or self.width

    def inputs(self) -> Sequence[Part]:
        return [self.input_sequence]

    def layer(self, builder: Builder) -> "Layer":
        from nmexp.nn.convolution import ConvolutionStack

        return ConvolutionStack(
            self.input_sequence.width,
            self.width,
            depth=self.encoder_layers,
            span=self.kernel_width,
            activation=self.activation,
            summary_width=self.summary_size,
            keep_probability=self.dropout_keep_prob,
        )


@dataclass(kw_only=True, eq=False)
class PooledFilters(SequencePart):
    """One state for each `segment_size` tokens, or else for the sentence."""

    input_sequence: SequencePart
    filters: Filters
    segment_size: PositiveInt | None = None
    highway_depth: NonNegativeInt = 0
    dropout_keep_prob: Training[KeepProbability] = 1.0

    def __post_init__(self) -> None:
        require(("filters", self.filters, "give at least one (span, count)."))

    @property
    def width(self) -> int:
        return sum(count for _, count in self.filters)

    @property
    def states_per_token(self) -> int:
        return 0

    def inputs(self) -> Sequence[Part]:
        return [self.input_sequence]

    def layer(self, builder: Builder) -> "Layer":
        from nmexp.nn.convolution import FilterBank

        return FilterBank(
            self.input_sequence.width,
            self.filters,
            segment=self.segment_size,
            highway_depth=self.highway_depth,
            keep_probability=self.dropout_keep_prob,
        )
