"""System combination in the encoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from nmexp.errors import require
from nmexp.keys import Training
from nmexp.parts.part import Builder, Part, SequencePart
from nmexp.ranges import KeepProbability, PositiveInt

if TYPE_CHECKING:
    from nmexp.nn.basic import Layer


@dataclass(kw_only=True, eq=False)
class CombinedEncoder(SequencePart):
    """The states of `encoder`, each gated with what it finds by attending to `translations`."""

    encoder: SequencePart
    translations: Sequence[SequencePart]
    n_heads: PositiveInt
    attention_dropout_keep_prob: Training[KeepProbability] = 1.0

    def __post_init__(self) -> None:
        widths = {each.width for each in self.translations}
        require(
            ("translations", len(widths) == 1, "name one or more encoders, all of one width."),
            ("n_heads", self.width % self.n_heads == 0, f"must divide the width, {self.width}."),
        )

    @property
    def summary_width(self) -> int:
        return self.encoder.summary_width

    def inputs(self) -> Sequence[Part]:
        return [self.encoder, *self.translations]

    def layer(self, builder: Builder) -> "Layer":
        from nmexp.nn.attention import Attention
        from nmexp.nn.gates import EncoderCombination

        return EncoderCombination(
            Attention(
                self.width,
                self.translations[0].width,
                heads=self.n_heads,
                bias=False,
                keep_probability=self.attention_dropout_keep_prob,
            )
        )
