"""Neural Monkey's encoders that make their own input, as the part NAME_input."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from nmexp.data.vocabulary_sources import VocabularySource
from nmexp.keys import NoEffect, Training
from nmexp.parts.convolutional_encoder import Filters, PooledFilters
from nmexp.parts.embedded_sequence import EmbeddedSequence
from nmexp.parts.factors import EmbeddedFactorSequence
from nmexp.parts.initializers import Initializer, start_embeddings
from nmexp.parts.part import Part, SequencePart
from nmexp.parts.recurrent_encoder import RecurrentEncoder
from nmexp.ranges import NonNegativeInt, PositiveInt


@dataclass(kw_only=True, eq=False)
class _OwnInput(SequencePart):
    @property
    def inner_parts(self) -> Sequence[Part]:
        return self.inputs()

    def _input_keys(self) -> dict[str, Any]:
        lent = self.reuse.inner_parts if self.reuse else ()
        return {"name": f"{self.name}_input", "reuse": next(iter(lent), None)}


@dataclass(kw_only=True, eq=False)
class _OwnEmbeddings(_OwnInput):
    vocabulary: VocabularySource
    data_id: Training[str]
    embedding_size: PositiveInt
    max_input_len: Training[PositiveInt | None] = None
    embedding_initializer: Training[Initializer | None] = None
    trainable_embeddings: Training[bool] = True
    input_sequence: SequencePart = field(init=False)

    def _embed(self) -> None:
        is_given = self.embedding_initializer or start_embeddings(self.initializers)
        self.input_sequence = EmbeddedSequence(
            **self._input_keys(),
            vocabulary=self.vocabulary,
            data_id=self.data_id,
            embedding_size=self.embedding_size,
            max_length=self.max_input_len,
            scale_embeddings_by_depth=not is_given,
            trainable=self.trainable_embeddings,
            embedding_initializer=self.embedding_initializer,
        )


@dataclass(kw_only=True, eq=False)
class SentenceEncoder(_OwnEmbeddings, RecurrentEncoder):
    def __post_init__(self) -> None:
        self._embed()
        super().__post_init__()


@dataclass(kw_only=True, eq=False)
class SequenceCNNEncoder(_OwnEmbeddings, PooledFilters):
    def __post_init__(self) -> None:
        self._embed()
        super().__post_init__()


@dataclass(kw_only=True, eq=False)
class FactoredEncoder(_OwnInput, RecurrentEncoder):
    vocabularies: Sequence[VocabularySource]
    data_ids: Training[Sequence[str]]
    embedding_sizes: Sequence[PositiveInt]
    max_input_len: Training[PositiveInt | None] = None
    input_initializers: Training[Sequence[tuple[str, Initializer]] | None] = None
    input_sequence: SequencePart = field(init=False)

    def __post_init__(self) -> None:
        is_given = self.input_initializers or start_embeddings(self.initializers)
        self.input_sequence = EmbeddedFactorSequence(
            **self._input_keys(),
            vocabularies=self.vocabularies,
            data_ids=self.data_ids,
            embedding_sizes=self.embedding_sizes,
            max_length=self.max_input_len,
            scale_embeddings_by_depth=not is_given,
            initializers=self.input_initializers,
        )
        super().__post_init__()


@dataclass(kw_only=True, eq=False)
class SentenceCNNEncoder(_OwnInput, RecurrentEncoder):
    """For characters: filters, pooled over segments, then highway and recurrent layers."""

    filters: Filters
    segment_size: PositiveInt
    highway_depth: NonNegativeInt
    use_noisy_activations: NoEffect[bool] = False

    def __post_init__(self) -> None:
        self.input_sequence = PooledFilters(
            **self._input_keys(),
            input_sequence=self.input_sequence,
            filters=self.filters,
            segment_size=self.segment_size,
            highway_depth=self.highway_depth,
            dropout_keep_prob=self.dropout_keep_prob,
        )
        super().__post_init__()
