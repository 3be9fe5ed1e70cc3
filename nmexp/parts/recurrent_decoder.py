"""The recurrent decoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from nmexp.errors import require
from nmexp.keys import Training
from nmexp.parts.attentions import AttentionPart
from nmexp.parts.decoder import AutoregressiveDecoder, TokenDecoder
from nmexp.parts.initializers import start_embeddings
from nmexp.parts.part import Builder, Part, SequencePart
from nmexp.parts.projections import CONCATENATED, EMPTY, EncoderProjection, OutputProjection
from nmexp.parts.recurrent_encoder import CellName
from nmexp.ranges import PositiveInt, Range

if TYPE_CHECKING:
    from nmexp.nn.basic import Layer

Share = Annotated[float, Range("from 0 to 1", lambda value: 0 <= value <= 1)]


@dataclass(kw_only=True, eq=False)
class RecurrentDecoder(AutoregressiveDecoder, TokenDecoder):
    """Starts from the summaries of `encoders`, and asks `attentions` at each step.

    With neither, it is a language model. In training, a step reads the reference's last token with
    the probability `teacher_forcing_ratio`, and otherwise the decoder's own best guess.
    """

    encoders: Sequence[SequencePart]
    attentions: Sequence[AttentionPart] | None = None
    rnn_size: PositiveInt | None = None
    rnn_cell: CellName = "GRU"
    depth: PositiveInt = 1
    conditional_gru: bool = False
    attention_on_input: bool = False
    encoder_projection: EncoderProjection | None = None
    output_projection: OutputProjection | None = None
    teacher_forcing_ratio: Training[Share] = 1.0
    scale_embeddings_by_depth: bool | None = None  # By default, unless their values are given.

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.scale_embeddings_by_depth is None:
            lender = self.embeddings_source
            is_given = self.embedding_initializer or start_embeddings(self.initializers)
            self.scale_embeddings_by_depth = (
                lender.scale_embeddings_by_depth if lender else not is_given
            )
        start, summaries = self._start, sum(each.summary_width for each in self.encoders)
        require(
            ("rnn_size", self._width, "is needed when there are no encoders."),
            (
                "encoder_projection",
                self.encoders or start is EMPTY,
                "there are no encoders to project.",
            ),
            (
                "rnn_size",
                start is not CONCATENATED or self._width == summaries,
                f"must be {summaries}, the width of the encoders' concatenated summaries.",
            ),
            (
                "conditional_gru",
                self.attentions or not self.conditional_gru,
                "its second cell reads the attentions, so name at least one.",
            ),
            (
                "tie_embeddings",
                not self.tie_embeddings or self.output_width == self.embedding_width,
                f"needs an output projection as wide as the embeddings: {self.embedding_width}.",
            ),
        )

    @property
    def _width(self) -> int:
        return self.rnn_size or sum(encoder.summary_width for encoder in self.encoders)

    @property
    def _start(self) -> EncoderProjection:
        if self.encoder_projection or not self.encoders:
            return self.encoder_projection or EMPTY
        if self.rnn_size is None:
            return CONCATENATED
        return EncoderProjection(dropout_keep_prob=self.dropout_keep_prob)

    @property
    def _readout(self) -> OutputProjection:
        size = self.embedding_width if self.tie_embeddings else self._width
        default = OutputProjection(layer_sizes=[size], dropout_keep_prob=self.dropout_keep_prob)
        return self.output_projection or default

    @property
    def output_width(self) -> int:
        return self._readout.layer_sizes[-1]

    @property
    def attended(self) -> Sequence[SequencePart]:
        return self.attentions[0].attended if self.attentions else ()

    def inputs(self) -> Sequence[Part]:
        return [*self.encoders, *(self.attentions or ())]

    def layer(self, builder: Builder) -> "Layer":
        from nmexp.nn.cells import CELLS
        from nmexp.nn.recurrent_decoder import RecurrentDecoding

        cell, width, attentions = CELLS[self.rnn_cell], self._width, self.attentions or ()
        contexts = [attention.width for attention in attentions]
        fed_back = contexts if self.attention_on_input else []
        inputs = [self.embedding_width + sum(fed_back), *[width] * (self.depth - 1)]
        summaries = sum(
            each.width if self._start.source == "means" else each.summary_width
            for each in self.encoders
        )
        return RecurrentDecoding(
            self.lexicon(builder, self.output_width, scaled=bool(self.scale_embeddings_by_depth)),
            first_state=self._start.layer(summaries, width),
            cells=[cell(size, width) for size in inputs],
            attentions=list(map(builder.layer_of, attentions)),
            fed_back_widths=fed_back,
            conditional_cell=cell(sum(contexts), width) if self.conditional_gru else None,
            readout=self._readout.layer(width + self.embedding_width + sum(contexts)),
            keep_probability=self.dropout_keep_prob,
            teacher_forcing=self.teacher_forcing_ratio,
        )
