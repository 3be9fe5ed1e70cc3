"""The output layer of a CTC model."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from nmexp.data.sequences import Field
from nmexp.data.vocabulary_sources import VocabularySource
from nmexp.data.workspace import Workspace
from nmexp.errors import require
from nmexp.parts.embedded_sequence import EmbeddedSequence
from nmexp.parts.part import TRAINING_ONLY, Builder, Part, SequencePart
from nmexp.ranges import PositiveInt

if TYPE_CHECKING:
    from nmexp.nn.basic import Layer


@dataclass(kw_only=True, eq=False)
class CTCDecoder(Part):
    """Labels each frame with a token or the blank, which is the last class.

    `input_sequence` ties the output layer to that sequence's embeddings.
    """

    encoder: SequencePart
    vocabulary: VocabularySource
    data_id: str = field(metadata=TRAINING_ONLY)
    input_sequence: EmbeddedSequence | None = None
    max_length: PositiveInt | None = field(default=None, metadata=TRAINING_ONLY)
    beam_width: PositiveInt = field(default=1, metadata=TRAINING_ONLY)
    merge_repeated_outputs: bool = True
    merge_repeated_targets: bool = False
    decode_layer_index: int = field(default=4, metadata=TRAINING_ONLY)  # Never had an effect.

    def __post_init__(self) -> None:
        tied = self.input_sequence
        standard = "only standard CTC is supported; remove this key."
        require(
            ("merge_repeated_outputs", self.merge_repeated_outputs, standard),
            ("merge_repeated_targets", not self.merge_repeated_targets, standard),
            (
                "input_sequence",
                tied is None or tied.vocabulary is self.vocabulary,
                "a tied output layer needs the same vocabulary section as its embeddings.",
            ),
            (
                "input_sequence",
                tied is None or tied.width == self.encoder.width,
                f"a tied output layer needs embeddings as wide as [{self.encoder.name}], "
                f"which is {self.encoder.width}.",
            ),
        )

    def inputs(self) -> Sequence[Part]:
        return [self.encoder]

    def field(self, workspace: Workspace) -> Field:
        return Field(self.data_id, workspace.vocabulary(self.vocabulary))

    def layer(self, builder: Builder) -> "Layer":
        from nmexp.nn.ctc_output import CTCOutput
        from nmexp.nn.sequence import EmbeddingTable

        if self.input_sequence is None:
            table = EmbeddingTable(len(builder.vocabulary(self.vocabulary)), self.encoder.width)
        else:
            table = builder.layer_of(self.input_sequence).table
        return CTCOutput(table, bias=self.input_sequence is None)
