"""Parts that read and write words by their spelling."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from nmexp.data.sequences import Field
from nmexp.data.spelling import LONGEST_WORD, SPELLING, Spelling
from nmexp.data.vocabulary import WordList
from nmexp.data.vocabulary_sources import VocabularySource
from nmexp.data.word_lists import WordListSource
from nmexp.data.workspace import Workspace
from nmexp.errors import require
from nmexp.keys import Training
from nmexp.parts.attentions import AdditiveAttention
from nmexp.parts.convolutional_encoder import Filters, PooledFilters
from nmexp.parts.decoder import AutoregressiveDecoder
from nmexp.parts.embedded_sequence import EmbeddedSequence
from nmexp.parts.part import Builder, Part, SequencePart
from nmexp.parts.recurrent_decoder import RecurrentDecoder
from nmexp.parts.recurrent_encoder import RecurrentEncoder
from nmexp.ranges import KeepProbability, NonNegativeInt, PositiveInt

if TYPE_CHECKING:
    from nmexp.nn.basic import Layer


def word_list_rule(key: str, vocabulary: VocabularySource) -> tuple[str, object, str]:
    cause = f"it needs whole words, but [{vocabulary.name}] makes subwords, which spell any word."
    return key, isinstance(vocabulary, WordListSource), f"{cause} Use vocabulary.from_dataset."


class TokenIds(EmbeddedSequence):
    """Gives its ids as they are. Its `embedding_size` is for the part that reads them."""

    def layer(self, builder: Builder) -> "Layer":
        from nmexp.nn.spelling import Ids

        return Ids(self.name)


@dataclass(kw_only=True, eq=False)
class SpeltSequence(SequencePart):
    """`words` with vectors composed from their bytes, by an LSTM of `rnn_size` or by `filters`.

    With `only_unknown`, the words of the vocabulary keep their embeddings.
    """

    words: EmbeddedSequence
    character_embedding_size: PositiveInt = 32
    rnn_size: PositiveInt | None = None
    filters: Filters = ()
    highway_depth: NonNegativeInt = 1
    only_unknown: bool = False
    spelling: TokenIds = field(init=False)

    def __post_init__(self) -> None:
        require(
            word_list_rule("words", self.words.vocabulary),
            ("reuse", self.reuse is None, "its layer is bound to one series. Remove this key."),
            ("rnn_size", bool(self.rnn_size) != bool(self.filters), "give rnn_size or filters."),
        )
        self.spelling = TokenIds(
            name=f"{self.name}_spelling",
            vocabulary=SPELLING,
            data_id=self.words.data_id,
            embedding_size=self.character_embedding_size,
        )

    @property
    def inner_parts(self) -> Sequence[Part]:
        return [self.spelling]

    def inputs(self) -> Sequence[Part]:
        return [self.words, self.spelling]

    def layer(self, builder: Builder) -> "Layer":
        from nmexp.nn.basic import Linear
        from nmexp.nn.sequence import EmbeddingTable
        from nmexp.nn.spelling import Composition

        name, spelling = self.name, self.spelling
        reader: SequencePart
        if self.rnn_size:
            reader = RecurrentEncoder(
                name=name,
                input_sequence=spelling,
                rnn_size=self.rnn_size,
                rnn_cell="LSTM",
                include_final_layer_norm=False,
            )
        else:
            reader = PooledFilters(
                name=name,
                input_sequence=spelling,
                filters=self.filters,
                highway_depth=self.highway_depth,
            )
        return Composition(
            EmbeddingTable(len(Spelling.tokens), spelling.width),
            reader.layer(builder),
            Linear(reader.width, self.width),
            words=self.words.name,
            skipped=int(self.words.add_start_symbol),
            unknown=WordList.unknown if self.only_unknown else None,
            end=Spelling.end,
        )


@dataclass(kw_only=True, eq=False)
class SpellingDecoder(AutoregressiveDecoder):
    """An LSTM that spells a word for which `decoder` writes `<unk>`, from that decoder's state."""

    decoder: AutoregressiveDecoder
    rnn_size: PositiveInt
    embedding_size: PositiveInt = 32
    dropout_keep_prob: Training[KeepProbability] = 1.0
    vocabulary: VocabularySource = field(init=False, default=SPELLING)
    data_id: Training[str] = field(init=False)
    max_output_len: Training[int] = field(default=LONGEST_WORD, init=False)
    written: TokenIds = field(init=False)

    def __post_init__(self) -> None:
        require(word_list_rule("decoder", self.decoder.vocabulary))
        self.data_id = self.decoder.data_id
        self.written = TokenIds(
            name=f"{self.name}_words",
            vocabulary=self.decoder.vocabulary,
            data_id=self.data_id,
            embedding_size=self.decoder.output_width,
        )

    @property
    def cut_at(self) -> None:
        """Its limit is for a word, and it is fed whole sentences."""

    def field(self, workspace: Workspace) -> Field:
        return Field(self.data_id, workspace.vocabulary(self.vocabulary))

    @property
    def attended(self) -> Sequence[SequencePart]:
        return ()

    @property
    def output_width(self) -> int:
        return self.rnn_size

    @property
    def inner_parts(self) -> Sequence[Part]:
        return [self.written]

    def inputs(self) -> Sequence[Part]:
        return [self.decoder, self.written]

    def layer(self, builder: Builder) -> "Layer":
        from nmexp.nn.recurrent_decoder import RecurrentDecoding
        from nmexp.nn.spelling import Speller

        letters = RecurrentDecoder(
            name=self.name,
            vocabulary=self.vocabulary,
            data_id=self.data_id,
            encoders=[self.written],
            attentions=[AdditiveAttention(name=self.name, encoder=self.written, state_size=1)],
            attention_on_input=True,
            embedding_size=self.embedding_size,
            rnn_size=self.rnn_size,
            rnn_cell="LSTM",
            dropout_keep_prob=self.dropout_keep_prob,
        ).layer(replace(builder, layer_of=lambda attention: attention.layer(builder)))
        assert isinstance(letters, RecurrentDecoding)
        words = builder.layer_of(self.decoder)
        return Speller(words, letters, WordList.unknown, Spelling.end)
