"""Token embeddings."""

import dataclasses
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from nmexp.data.sequences import Field
from nmexp.data.vocabulary_sources import VocabularySource
from nmexp.data.workspace import Workspace
from nmexp.errors import require
from nmexp.keys import Training
from nmexp.parts.initializers import Initializer
from nmexp.parts.part import Builder, Part, SequencePart, in_running_order
from nmexp.ranges import PositiveInt

if TYPE_CHECKING:
    from nmexp.nn.basic import Layer


@dataclass(kw_only=True, eq=False)
class EmbeddedSequence(SequencePart):
    """Embeds the series `data_id`. `max_length` cuts training sentences only."""

    vocabulary: VocabularySource
    data_id: Training[str]
    embedding_size: PositiveInt
    max_length: Training[PositiveInt | None] = None
    add_start_symbol: bool = False
    add_end_symbol: bool = False
    scale_embeddings_by_depth: bool = False
    trainable: Training[bool] = True
    embeddings_source: "EmbeddedSequence | None" = None
    embedding_initializer: Training[Initializer | None] = None
    factor_of: "EmbeddedSequence | None" = dataclasses.field(default=None, init=False)

    def __post_init__(self) -> None:
        if isinstance(self.reuse, EmbeddedSequence):
            self.embeddings_source = self.reuse
        if (lender := self.embeddings_source) is not None:
            require(
                (
                    "embeddings_source",
                    (lender.vocabulary, lender.width) == (self.vocabulary, self.width),
                    f"[{lender.name}] must have the same vocabulary and embedding_size.",
                ),
                (
                    "trainable",
                    self.trainable or not lender.trainable,
                    f"set it in [{lender.name}].",
                ),
            )

    @property
    def width(self) -> int:
        return self.embedding_size

    @property
    def origin(self) -> Part:
        return self

    @property
    def states_per_token(self) -> int:
        return 1

    @property
    def lender(self) -> None:
        """The layer knows which series it reads, so only its table can be shared."""

    @property
    def cut_at(self) -> int | None:
        return self.max_length

    def field(self, workspace: Workspace) -> Field:
        return Field(
            self.data_id,
            workspace.vocabulary(self.vocabulary),
            self.add_start_symbol,
            self.add_end_symbol,
            None if self.factor_of is None else self.factor_of.data_id,
        )

    def layer(self, builder: Builder) -> "Layer":
        from nmexp.nn.sequence import Embedding, EmbeddingTable

        if self.embeddings_source is None:
            size = len(builder.vocabulary(self.vocabulary))
            table = EmbeddingTable(size, self.width, trainable=self.trainable)
        else:
            table = builder.layer_of(self.embeddings_source).table
        scale = self.width**0.5 if self.scale_embeddings_by_depth else 1.0
        return Embedding(self.name, table, scale=scale)


def embedded_inputs(outputs: Iterable[Part]) -> list[EmbeddedSequence]:
    """The sequences that must be fed to compute `outputs`, the one that sets their length first."""
    return [part for part in in_running_order(outputs) if isinstance(part, EmbeddedSequence)]
