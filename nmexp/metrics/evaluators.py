"""BLEU, chrF and TER, all computed by sacreBLEU on a scale of 0 to 100."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple

from nmexp.errors import UserError
from nmexp.ranges import NonNegativeInt, PositiveFloat, PositiveInt


class Score(NamedTuple):
    value: float
    signature: str = ""


@dataclass(kw_only=True, frozen=True)
class Evaluator(ABC):
    name: str
    lower_is_better: ClassVar[bool] = False

    @abstractmethod
    def score(self, hypotheses: Sequence[str], references: Sequence[str]) -> Score: ...


class SacreEvaluator(Evaluator):
    @abstractmethod
    def metric(self, library: Any) -> Any:
        """The scorer, made from the module `sacrebleu.metrics`."""

    def score(self, hypotheses: Sequence[str], references: Sequence[str]) -> Score:
        from sacrebleu import metrics

        # sacreBLEU would silently score the shorter list.
        if len(hypotheses) != len(references):
            raise UserError(
                f"{self.name} needs one reference for each translation, but got "
                f"{len(references):,} for {len(hypotheses):,}."
            )
        if not hypotheses:
            return Score(0.0)
        metric = self.metric(metrics)
        value = metric.corpus_score(hypotheses, [references]).score
        return Score(value, str(metric.get_signature()))


@dataclass(kw_only=True, frozen=True)
class BLEUEvaluator(SacreEvaluator):
    name: str = "BLEU"
    n: PositiveInt = 4
    lowercase: bool = False
    tokenize: Literal["13a", "intl", "zh", "char", "none"] = "13a"
    smooth_method: Literal["exp", "floor", "add-k", "none"] = "exp"
    smooth_value: float | None = None
    use_effective_order: bool = False
    force: bool = False

    def metric(self, library: Any) -> Any:
        return library.BLEU(
            max_ngram_order=self.n,
            lowercase=self.lowercase,
            tokenize=self.tokenize,
            smooth_method=self.smooth_method,
            smooth_value=self.smooth_value,
            effective_order=self.use_effective_order,
            force=self.force,
        )


@dataclass(kw_only=True, frozen=True)
class ChrFEvaluator(SacreEvaluator):
    name: str = "chrF"
    n: PositiveInt = 6
    beta: PositiveFloat = 2
    word_order: NonNegativeInt = 0

    def metric(self, library: Any) -> Any:
        return library.CHRF(char_order=self.n, word_order=self.word_order, beta=self.beta)


@dataclass(kw_only=True, frozen=True)
class TEREvaluator(SacreEvaluator):
    name: str = "TER"
    lower_is_better: ClassVar[bool] = True

    def metric(self, library: Any) -> Any:
        return library.TER()


BLEU = BLEUEvaluator()
BLEU1 = BLEUEvaluator(name="BLEU-1", n=1)
CHRF = ChrFEvaluator()
CHRF3 = ChrFEvaluator(name="chrF3", beta=3)
TER = TEREvaluator()
