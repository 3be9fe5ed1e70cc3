"""The Transformer encoder, which also serves as the non-autoregressive decoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from nmexp.errors import require
from nmexp.keys import Training
from nmexp.parts.part import Builder, Part, SequencePart
from nmexp.ranges import KeepProbability, NonNegativeInt, PositiveInt

if TYPE_CHECKING:
    from nmexp.nn.basic import Layer


@dataclass(kw_only=True, eq=False)
class TransformerEncoder(SequencePart):
    """Pre-norm layers of unmasked self-attention, with optional attention to another sequence."""

    input_sequence: SequencePart
    ff_hidden_size: PositiveInt
    depth: PositiveInt
    n_heads: PositiveInt
    dropout_keep_prob: Training[KeepProbability] = 1.0
    attention_dropout_keep_prob: Training[KeepProbability] = 1.0
    target_space_id: NonNegativeInt | None = None
    use_att_transform_bias: bool = False
    use_positional_encoding: bool = True
    positional_attention: bool = False
    input_for_cross_attention: SequencePart | None = None
    n_cross_att_heads: PositiveInt | None = None

    def __post_init__(self) -> None:
        uneven = f"must divide the width of [{self.input_sequence.name}], which is {self.width}."
        require(
            ("n_heads", self.width % self.n_heads == 0, uneven),
            ("n_cross_att_heads", self.width % (self.n_cross_att_heads or 1) == 0, uneven),
        )

    def inputs(self) -> Sequence[Part]:
        other = self.input_for_cross_attention
        return [self.input_sequence] if other is None else [self.input_sequence, other]

    def layer(self, builder: Builder) -> "Layer":
        from nmexp.nn.attention import Attention, PositionalAttention
        from nmexp.nn.transformer import Block, Encoder

        def attention(to: SequencePart, heads: int, kind: Any = Attention) -> Any:
            return kind(
                self.width,
                to.width,
                heads=heads,
                bias=self.use_att_transform_bias,
                keep_probability=self.attention_dropout_keep_prob,
            )

        def block() -> Block:
            other, cross_heads = self.input_for_cross_attention, self.n_cross_att_heads
            return Block(
                attention(self, self.n_heads),
                [] if other is None else [attention(other, cross_heads or self.n_heads)],
                hidden=self.ff_hidden_size,
                keep_probability=self.dropout_keep_prob,
                positional=(
                    attention(self, self.n_heads, PositionalAttention)
                    if self.positional_attention
                    else None
                ),
            )

        return Encoder(
            [block() for _ in range(self.depth)],
            positions=self.use_positional_encoding,
            offset=self.target_space_id is not None,
            keep_probability=self.dropout_keep_prob,
        )
