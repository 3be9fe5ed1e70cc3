"""Tokens with several factors, such as a form and a tag."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from nmexp.data.vocabulary_sources import VocabularySource
from nmexp.errors import require
from nmexp.keys import Training
from nmexp.parts.embedded_sequence import EmbeddedSequence
from nmexp.parts.part import Builder, Part, SequencePart
from nmexp.ranges import PositiveInt

if TYPE_CHECKING:
    from nmexp.nn.basic import Layer


@dataclass(kw_only=True, eq=False)
class EmbeddedFactorSequence(SequencePart):
    """Embeds each of the series `data_ids` as the part NAME_0, NAME_1, ..., and concatenates."""

    vocabularies: Sequence[VocabularySource]
    data_ids: Training[Sequence[str]]
    embedding_sizes: Sequence[PositiveInt]
    max_length: Training[PositiveInt | None] = None
    add_start_symbol: bool = False
    add_end_symbol: bool = False
    scale_embeddings_by_depth: bool = False
    trainable: Training[bool] = True
    embeddings_source: "EmbeddedFactorSequence | None" = None
    factors: list[EmbeddedSequence] = field(init=False)

    def __post_init__(self) -> None:
        count = len(self.data_ids)
        lender = self.embeddings_source or self.reuse
        lent = lender.factors if isinstance(lender, EmbeddedFactorSequence) else [None] * count
        one_each = f"needs one item for each of the {count} data_ids."
        require(
            ("data_ids", count, "name at least one series."),
            ("vocabularies", len(self.vocabularies) == count, one_each),
            ("embedding_sizes", len(self.embedding_sizes) == count, one_each),
            ("embeddings_source", len(lent) == count, f"must have {count} factors too."),
        )
        self.factors = [
            EmbeddedSequence(
                name=f"{self.name}_{index}",
                vocabulary=self.vocabularies[index],
                data_id=self.data_ids[index],
                embedding_size=self.embedding_sizes[index],
                max_length=self.max_length,
                add_start_symbol=self.add_start_symbol,
                add_end_symbol=self.add_end_symbol,
                scale_embeddings_by_depth=self.scale_embeddings_by_depth,
                trainable=self.trainable,
                embeddings_source=lent[index],
            )
            for index in range(count)
        ]
        for factor in self.factors[1:]:
            factor.factor_of = self.factors[0]

    @property
    def width(self) -> int:
        return sum(self.embedding_sizes)

    @property
    def inner_parts(self) -> Sequence[Part]:
        return self.factors

    def inputs(self) -> Sequence[Part]:
        return self.factors

    def layer(self, builder: Builder) -> "Layer":
        from nmexp.nn.basic import Function
        from nmexp.nn.sequence import side_by_side

        return Function(side_by_side)
