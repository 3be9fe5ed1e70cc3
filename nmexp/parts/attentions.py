"""The attentions that a recurrent decoder can ask."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from nmexp.errors import require
from nmexp.keys import NoEffect, Training
from nmexp.parts.part import Builder, Part, SequencePart
from nmexp.parts.views import Summary
from nmexp.ranges import KeepProbability, PositiveInt

if TYPE_CHECKING:
    from nmexp.nn.basic import Layer
    from nmexp.nn.recurrent_attention import Additive


class AttentionPart(Part):
    @property
    @abstractmethod
    def width(self) -> int:
        """That of the context it gives."""

    @property
    def attended(self) -> Sequence[SequencePart]:
        """Those whose states, end to end, its weights are for."""
        first = self.inputs()[0]
        assert isinstance(first, SequencePart | AttentionPart)
        return [first] if isinstance(first, SequencePart) else first.attended


@dataclass(kw_only=True, eq=False)
class AdditiveAttention(AttentionPart):
    encoder: SequencePart
    state_size: PositiveInt | None = None
    dropout_keep_prob: Training[KeepProbability] = 1.0

    @property
    def width(self) -> int:
        return self.encoder.width

    def inputs(self) -> Sequence[Part]:
        return [self.encoder]

    def layer(self, builder: Builder) -> "Layer":
        from nmexp.nn.recurrent_attention import Additive

        return Additive(self.width, self.state_size or self.width, [], self.dropout_keep_prob)


def constant_context(name: str, encoder: SequencePart) -> AdditiveAttention:
    """The encoder's summary at every step: an attention with only that to choose."""
    summary = Summary(name=f"{name}_summary", input_sequence=encoder)
    return AdditiveAttention(name=name, encoder=summary, state_size=1)


@dataclass(kw_only=True, eq=False)
class ProductAttention(AttentionPart):
    keys_encoder: SequencePart
    values_encoder: SequencePart | None = None
    n_heads: PositiveInt = 1
    dropout_keep_prob: Training[KeepProbability] = 1.0

    def __post_init__(self) -> None:
        widths = self.keys_encoder.width, self.width
        require(
            (
                "n_heads",
                all(width % self.n_heads == 0 for width in widths),
                "must divide the widths of the keys and the values: {} and {}.".format(*widths),
            )
        )

    @property
    def width(self) -> int:
        return (self.values_encoder or self.keys_encoder).width

    def inputs(self) -> Sequence[Part]:
        return [self.keys_encoder, self.values_encoder or self.keys_encoder]

    def layer(self, builder: Builder) -> "Layer":
        from nmexp.nn.recurrent_attention import Product

        return Product(self.keys_encoder.width, self.width, self.n_heads, self.dropout_keep_prob)


@dataclass(kw_only=True, eq=False)
class _Combination(AttentionPart):
    attention_state_size: PositiveInt
    use_sentinels: bool = False
    share_attn_projections: NoEffect[bool] = False

    def __post_init__(self) -> None:
        require(
            ("use_sentinels", not self.use_sentinels, "sentinels are not supported; set False."),
            ("class", self.inputs(), "name at least one source to combine."),
        )

    @property
    def width(self) -> int:
        return self.attention_state_size

    def _over(self, sources: Sequence[SequencePart | AttentionPart]) -> "Additive":
        from nmexp.nn.basic import Linear
        from nmexp.nn.recurrent_attention import Additive

        projections = [Linear(source.width, self.width) for source in sources]
        return Additive(self.width, self.width, projections, 1.0)


@dataclass(kw_only=True, eq=False)
class FlatAttention(_Combination):
    """One distribution over the states of all `encoders`."""

    encoders: Sequence[SequencePart]

    @property
    def attended(self) -> Sequence[SequencePart]:
        return self.encoders

    def inputs(self) -> Sequence[Part]:
        return self.encoders

    def layer(self, builder: Builder) -> "Layer":
        return self._over(self.encoders)


@dataclass(kw_only=True, eq=False)
class HierarchicalAttention(_Combination):
    """Attends to the contexts that `attentions` give."""

    attentions: Sequence[AttentionPart]

    def inputs(self) -> Sequence[Part]:
        return self.attentions

    def layer(self, builder: Builder) -> "Layer":
        from nmexp.nn.recurrent_attention import Hierarchical

        members = list(map(builder.layer_of, self.attentions))
        return Hierarchical(members, self._over(self.attentions))
