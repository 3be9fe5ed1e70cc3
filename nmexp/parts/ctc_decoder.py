"""The output layer of a CTC model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, cast

from nmexp.errors import require
from nmexp.keys import Decoding, NoEffect, Training
from nmexp.parts.decoder import Decoder
from nmexp.parts.embedded_sequence import EmbeddedSequence
from nmexp.parts.part import Builder, Part, SequencePart
from nmexp.parts.sequence_splitter import SequenceSplitter
from nmexp.ranges import Fraction, PositiveInt

if TYPE_CHECKING:
    from nmexp.nn.basic import Layer


@dataclass(kw_only=True, eq=False)
class CTCDecoder(Decoder):
    """Labels each frame with a token or the blank, which is the last class.

    `input_sequence` ties the output layer to that sequence's embeddings. With `glancing`, training
    shows the network some of the target; the ratio moves to `final_glancing` as training goes on.
    """

    encoder: SequencePart
    input_sequence: EmbeddedSequence | None = None
    max_length: Training[PositiveInt | None] = None
    glancing: Training[Fraction] = 0.0
    final_glancing: Training[Fraction | None] = None
    beam_width: Decoding[PositiveInt] = 1
    merge_repeated_outputs: bool = True
    merge_repeated_targets: bool = False
    decode_layer_index: NoEffect[int] = 4

    def __post_init__(self) -> None:
        tied = self.input_sequence
        standard = "only standard CTC is supported; remove this key."
        require(
            (
                "encoder",
                self.encoder.states_per_token,
                f"[{self.encoder.name}] pools tokens, but CTC needs frames for each token.",
            ),
            ("final_glancing", self.glancing or not self.final_glancing, "set glancing too."),
            (
                "glancing",
                not self.glancing or self.glanced_at not in (None, self.encoder),
                "it needs a SequenceSplitter, and an encoder between that and this decoder.",
            ),
            ("merge_repeated_outputs", self.merge_repeated_outputs, standard),
            ("merge_repeated_targets", not self.merge_repeated_targets, standard),
            (
                "input_sequence",
                tied is None or tied.vocabulary is self.vocabulary,
                "a tied output layer needs the same vocabulary section as its embeddings.",
            ),
        )

    @property
    def cut_at(self) -> int | None:
        return self.max_length

    @property
    def glanced_at(self) -> SequencePart | None:
        """The part whose frames glancing replaces."""
        part: Part = self.encoder
        while part.inputs() and not isinstance(part, SequenceSplitter):
            part = part.inputs()[0]
        fits = isinstance(part, SequenceSplitter) and part.width == self.encoder.width
        return cast(SequencePart, part) if fits and self.glancing else None

    def glancing_at(self, done: Any) -> Any:
        """The ratio when this share of the training is over."""
        final = self.glancing if self.final_glancing is None else self.final_glancing
        return self.glancing + (final - self.glancing) * done

    def inputs(self) -> Sequence[Part]:
        return [self.encoder]

    def layer(self, builder: Builder) -> "Layer":
        from nmexp.nn.ctc_output import CTCOutput
        from nmexp.nn.sequence import EmbeddingTable

        if self.input_sequence is None:
            table = EmbeddingTable(len(builder.vocabulary(self.vocabulary)), self.encoder.width)
        else:
            table = builder.layer_of(self.input_sequence).table
        return CTCOutput(table, self.encoder.width, bias=self.input_sequence is None)


@dataclass(kw_only=True, eq=False)
class PredictionFeedback(SequencePart):
    """The frames that an inner `decoder` reads, with its predictions added for later layers."""

    decoder: CTCDecoder

    def inputs(self) -> Sequence[Part]:
        return [self.decoder.encoder, self.decoder]

    def layer(self, builder: Builder) -> "Layer":
        from nmexp.nn.basic import Function

        return Function(builder.layer_of(self.decoder).fed_back)
