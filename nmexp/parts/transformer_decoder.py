"""The autoregressive Transformer decoder."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Literal, TypeVar

from nmexp.errors import require
from nmexp.keys import Training
from nmexp.parts.decoder import AutoregressiveDecoder, TokenDecoder
from nmexp.parts.part import Builder, Part, SequencePart
from nmexp.ranges import KeepProbability, PositiveInt

if TYPE_CHECKING:
    from nmexp.nn.basic import Layer

Setting = TypeVar("Setting")


@dataclass(kw_only=True, eq=False)
class TransformerDecoder(AutoregressiveDecoder, TokenDecoder):
    """`n_heads_enc` and `attention_dropout_keep_prob` may have a value for each encoder.

    With no `encoders` it is a language model. With `translations`, each layer attends to those too,
    and a gate mixes that with what it finds in the source.
    """

    encoders: Sequence[SequencePart]
    translations: Sequence[SequencePart] = ()
    ff_hidden_size: PositiveInt
    depth: PositiveInt
    n_heads_self: PositiveInt
    n_heads_enc: PositiveInt | Sequence[PositiveInt] = 0  # By default, n_heads_self.
    attention_combination_strategy: Literal["serial", "parallel", "flat", "hierarchical"] = "serial"
    n_heads_hier: PositiveInt | None = None
    self_attention_dropout_keep_prob: Training[KeepProbability] = 1.0
    attention_dropout_keep_prob: Training[KeepProbability | Sequence[KeepProbability]] = 1.0
    use_att_transform_bias: bool = False
    tie_embeddings: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self.n_heads_enc = self.n_heads_enc or self.n_heads_self
        width, count = self.embedding_width, len(self.encoders)
        uneven = f"must divide the width of the embeddings, which is {width}."
        one_each = f"needs one value, or one for each of the {count} encoders."
        heads = self._each(self.n_heads_enc)
        is_flat = self.attention_combination_strategy == "flat"
        is_serial = self.attention_combination_strategy == "serial"
        require(
            (
                "attention_combination_strategy",
                is_serial or (self.encoders and not self.translations),
                'it must be "serial" with translations, or with no encoders.',
            ),
            ("translations", not self.translations or count == 1, "they need a single encoder."),
            (
                "translations",
                len({each.width for each in self.translations}) <= 1,
                "they must all have one width.",
            ),
            ("n_heads_self", width % self.n_heads_self == 0, uneven),
            ("n_heads_enc", all(width % each == 0 for each in heads), uneven),
            ("n_heads_hier", width % (self.n_heads_hier or 1) == 0, uneven),
            ("n_heads_enc", len(heads) == count, one_each),
            (
                "attention_dropout_keep_prob",
                len(self._each(self.attention_dropout_keep_prob)) == count,
                one_each,
            ),
            (
                "attention_combination_strategy",
                not is_flat or len({encoder.width for encoder in self.encoders}) == 1,
                "flat attention needs encoders of one width.",
            ),
            (
                "n_heads_enc",
                not is_flat or len(set(heads)) == 1,
                "flat attention is a single one, so give a single number.",
            ),
        )

    def _each(self, setting: Setting | Sequence[Setting]) -> Sequence[Setting]:
        return setting if isinstance(setting, Sequence) else [setting] * len(self.encoders)

    @property
    def has_uniform_attention(self) -> bool:
        """Whether it attends to each encoder in turn just as to itself."""
        is_serial = self.attention_combination_strategy == "serial" and not self.translations
        return is_serial and set(self._each(self.n_heads_enc)) == {self.n_heads_self}

    @property
    def attended(self) -> Sequence[SequencePart]:
        return self.encoders if self.attention_combination_strategy == "flat" else self.encoders[:1]

    @property
    def output_width(self) -> int:
        return self.embedding_width

    def inputs(self) -> Sequence[Part]:
        return [*self.encoders, *self.translations]

    def layer(self, builder: Builder) -> "Layer":
        from nmexp.nn.attention import Attention, ParallelAttention
        from nmexp.nn.gates import GatedAttention
        from nmexp.nn.transformer import Block
        from nmexp.nn.transformer_decoder import TransformerDecoding

        width = self.embedding_width
        strategy = "gated" if self.translations else self.attention_combination_strategy

        def attention(
            source_width: int, heads: int, keep: float, kind: Callable[..., Attention] = Attention
        ) -> Attention:
            bias = self.use_att_transform_bias
            return kind(width, source_width, heads=heads, bias=bias, keep_probability=keep)

        def cross_attentions() -> Sequence[Attention | ParallelAttention]:
            widths = [each.width for each in self.encoders[: 1 if strategy == "flat" else None]]
            heads, keeps = (
                self._each(self.n_heads_enc),
                self._each(self.attention_dropout_keep_prob),
            )
            if strategy == "gated":
                second = attention(self.translations[0].width, heads[0], keeps[0])
                gated = partial(GatedAttention, second=second)
                return [attention(widths[0], heads[0], keeps[0], gated)]
            each = list(map(attention, widths, heads, keeps))
            if strategy in ("serial", "flat"):
                return each
            if strategy == "parallel":
                return [ParallelAttention(each, None)]
            return [ParallelAttention(each, attention(width, self.n_heads_hier or heads[0], 1))]

        blocks = [
            Block(
                attention(width, self.n_heads_self, self.self_attention_dropout_keep_prob),
                cross_attentions(),
                hidden=self.ff_hidden_size,
                keep_probability=self.dropout_keep_prob,
            )
            for _ in range(self.depth)
        ]
        return TransformerDecoding(
            self.lexicon(builder, width),
            blocks,
            strategy=strategy,
            keep_probability=self.dropout_keep_prob,
        )
