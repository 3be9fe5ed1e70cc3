"""A decoder joined to a neural language model."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING

from nmexp.data.vocabulary_sources import VocabularySource
from nmexp.errors import require
from nmexp.keys import Decoding, Training
from nmexp.parts.decoder import AutoregressiveDecoder
from nmexp.parts.part import Builder, Part, SequencePart

if TYPE_CHECKING:
    from nmexp.nn.basic import Layer


@dataclass(kw_only=True, eq=False)
class DeepFusion(AutoregressiveDecoder):
    """`decoder`, whose output layer also reads the gated state of `language_model`."""

    decoder: AutoregressiveDecoder
    language_model: AutoregressiveDecoder
    vocabulary: VocabularySource = field(init=False)
    data_id: Training[str] = field(init=False)
    supress_unk: Decoding[bool] = field(init=False)
    max_output_len: Training[int | None] = field(init=False)
    max_length_ratio: Decoding[float] = field(init=False)

    def __post_init__(self) -> None:
        for key in fields(self):
            if not key.init:
                setattr(self, key.name, getattr(self.decoder, key.name))
        is_shared = self.language_model.vocabulary is self.vocabulary
        require(("language_model", is_shared, "it needs the decoder's vocabulary section."))

    @property
    def attended(self) -> Sequence[SequencePart]:
        return self.decoder.attended

    @property
    def output_width(self) -> int:
        return self.decoder.output_width

    def inputs(self) -> Sequence[Part]:
        return [self.decoder, self.language_model]

    def layer(self, builder: Builder) -> "Layer":
        from nmexp.nn.gates import Fusion

        widths = self.output_width, self.language_model.output_width
        return Fusion(list(map(builder.layer_of, self.inputs())), widths)
