"""The validation set as tuning sees it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from nmexp.data.vocabulary import Vocabulary
from nmexp.metrics.tokenization import bleu_for
from nmexp.runners.resources import Resources
from nmexp.runners.runner import TranslatingRunner
from nmexp.runtime.engine import Engine, Sentence
from nmexp.runtime.translator import Translator
from nmexp.search.references import References

WEIGHTS_FORMAT = 1


@dataclass(frozen=True)
class TuningSet:
    """Those of its sentences that are translated whole."""

    sources: Sequence[Sentence]
    references: Sequence[str]
    target: Vocabulary
    tokenizer: str | None

    @classmethod
    def of(cls, runner: TranslatingRunner, engine: Engine, resources: Resources) -> Self:
        translator, rows = Translator(engine, runner.max_input_tokens), resources.tuning_set()
        sources = translator.encode([[row[name] for name in translator.series] for row in rows])
        usable = [at for at, ids in enumerate(sources) if translator.takes_whole(ids)]
        references = [rows[at][runner.decoder.data_id] for at in usable]
        return cls([sources[at] for at in usable], references, engine.target, resources.tokenizer)

    @property
    def labels(self) -> list[list[int]]:
        return self.target.encode(self.references)

    @cached_property
    def judge(self) -> References:
        def decode(ids: Sequence[int]) -> str:
            return self.target.for_scoring(self.target.decode(ids))

        texts = list(map(self.target.for_scoring, self.references))
        return References(texts, decode, bleu_for(texts, self.tokenizer))

    def bleu(self, hypotheses: Sequence[Sequence[int]]) -> float:
        return self.judge.bleu(range(len(self.references)), hypotheses)
