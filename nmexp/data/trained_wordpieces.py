"""The INI section that learns word pieces."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from nmexp.data.derived import DerivedFiles
from nmexp.data.processors.wordpiece import ESCAPES, WORD_END
from nmexp.data.text import Recipe, Text, TextSetting, as_texts
from nmexp.data.vocabulary import SPECIAL_TOKENS, WORD_START
from nmexp.data.vocabulary_sources import sample_of, train_sentencepiece
from nmexp.data.word_lists import WordListSource
from nmexp.ranges import PositiveInt

ALWAYS = [*"0123456789u;", *ESCAPES]
"""With these, escapes can spell any character."""


@dataclass(kw_only=True, eq=False)
class TrainedWordpieces(WordListSource):
    """At most `size` pieces that make `data` likeliest, for a `WordpiecePreprocessor`."""

    data: TextSetting | Sequence[TextSetting]
    size: PositiveInt = 8000
    sample_lines: PositiveInt = 1_000_000

    outlives_its_texts = True

    def input_texts(self) -> Iterator[tuple[str, Text]]:
        return (("data", text) for text in as_texts(self.data))

    def recipe(self) -> Recipe:
        return ["wordpieces", self.size, self.sample_lines], self._texts()

    def words(self, derived: DerivedFiles | None = None) -> list[str]:
        return self._learnt

    @cached_property
    def _learnt(self) -> list[str]:
        from sentencepiece import SentencePieceProcessor

        options = {
            "vocab_size": self.size,
            "model_type": "unigram",
            "character_coverage": 1.0,
            "normalization_rule_name": "identity",
            "treat_whitespace_as_suffix": True,
        }
        lines = sample_of(self.name, self._texts(), self.sample_lines)
        model = SentencePieceProcessor(model_proto=train_sentencepiece(self.name, lines, options))
        learnt = [
            piece.replace(WORD_START, WORD_END)
            for piece in model.id_to_piece(list(range(len(model))))
            if piece not in SPECIAL_TOKENS and ESCAPES.keys().isdisjoint(piece)
        ]
        # Characters first, so that none is cut off.
        pieces = dict.fromkeys([*ALWAYS, *sorted(learnt, key=lambda piece: len(piece) > 1)])
        return list(pieces)[: self.size - len(SPECIAL_TOKENS)]
