"""What decoders have in common."""

import logging
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from nmexp.data.sequences import Field
from nmexp.data.vocabulary import Vocabulary
from nmexp.data.vocabulary_sources import VocabularySource
from nmexp.data.workspace import Workspace
from nmexp.errors import require
from nmexp.keys import Decoding, Training
from nmexp.parts.embedded_sequence import EmbeddedSequence
from nmexp.parts.initializers import Initializer
from nmexp.parts.part import Builder, Part, SequencePart
from nmexp.ranges import Fraction, KeepProbability, PositiveFloat, PositiveInt

if TYPE_CHECKING:
    from nmexp.nn.tokens import Lexicon

log = logging.getLogger("nmexp")


@dataclass(kw_only=True, eq=False)
class Decoder(Part):
    """Learns to write the series `data_id`. Its layer has a `loss_sum`."""

    vocabulary: VocabularySource
    data_id: Training[str]

    @property
    @abstractmethod
    def cut_at(self) -> int | None:
        """How many tokens of a training target are kept."""

    def field(self, workspace: Workspace) -> Field:
        return Field(self.data_id, workspace.vocabulary(self.vocabulary))


@dataclass(kw_only=True, eq=False)
class _TokenWriter(Decoder):
    supress_unk: Decoding[bool] = False  # Neural Monkey's spelling.

    def never_written(self, vocabulary: Vocabulary) -> list[int]:
        control = [token for token in vocabulary.control if token != vocabulary.end]
        return control + [vocabulary.unknown] * self.supress_unk


@dataclass(kw_only=True, eq=False)
class TokenDecoder(_TokenWriter):
    """Embeds tokens of the target, and predicts one for each of its positions."""

    embedding_size: PositiveInt | None = None
    embeddings_source: EmbeddedSequence | None = None
    embedding_initializer: Training[Initializer | None] = None
    trainable_embeddings: Training[bool] = True
    tie_embeddings: bool = False
    label_smoothing: Training[Fraction | None] = None
    dropout_keep_prob: Training[KeepProbability] = 1.0

    def __post_init__(self) -> None:
        lender = self.embeddings_source
        require(
            (
                "embedding_size",
                self.embedding_size or lender,
                "give embedding_size or embeddings_source.",
            ),
            (
                "embeddings_source",
                lender is None or lender.vocabulary is self.vocabulary,
                "shared embeddings need the same vocabulary section.",
            ),
            (
                "trainable_embeddings",
                lender is None or self.trainable_embeddings,
                "these embeddings are borrowed. Set trainable=False in embeddings_source.",
            ),
        )
        if lender and self.embedding_size not in (None, lender.width):
            log.warning("[%s] embedding_size has no effect beside embeddings_source.", self.name)

    @property
    def embedding_width(self) -> int:
        return self.embeddings_source.width if self.embeddings_source else self.embedding_size or 0

    def lexicon(self, builder: Builder, output_width: int, *, scaled: bool = True) -> "Lexicon":
        from nmexp.nn.sequence import EmbeddingTable
        from nmexp.nn.tokens import Lexicon

        vocabulary, width = builder.vocabulary(self.vocabulary), self.embedding_width
        if self.embeddings_source is None:
            table = EmbeddingTable(len(vocabulary), width, trainable=self.trainable_embeddings)
        else:
            table = builder.layer_of(self.embeddings_source).table
        return Lexicon(
            table,
            width**0.5 if scaled else 1.0,
            None if self.tie_embeddings else EmbeddingTable(len(vocabulary), output_width),
            # Any token can open a sentence, as long as none that is ever written does.
            vocabulary.start if vocabulary.start >= 0 else vocabulary.end,
            self.label_smoothing or 0.0,
        )


@dataclass(kw_only=True, eq=False)
class AutoregressiveDecoder(_TokenWriter):
    """Writes a token at a time, until `</s>` or the limit.

    The limit is `max_output_len` if given, and else follows the source by `max_length_ratio`.
    """

    max_output_len: Training[PositiveInt | None] = None
    max_length_ratio: Decoding[PositiveFloat] = 3.0

    @property
    def cut_at(self) -> int | None:
        return self.max_output_len

    def field(self, workspace: Workspace) -> Field:
        return Field(self.data_id, workspace.vocabulary(self.vocabulary), add_end=True)

    @property
    @abstractmethod
    def attended(self) -> Sequence[SequencePart]:
        """Those whose states, end to end, its first attention weighs."""

    @property
    @abstractmethod
    def output_width(self) -> int:
        """That of the state which its output layer reads."""
