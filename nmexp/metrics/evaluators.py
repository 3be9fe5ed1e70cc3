"""What an evaluator is; and BLEU, chrF and TER, computed by sacreBLEU from 0 to 100."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby, zip_longest
from typing import Any, ClassVar, Literal, NamedTuple

from nmexp.data.vocabulary import split_words
from nmexp.errors import UserError, require
from nmexp.metrics.tokenization import ter_for, tokenizer_for
from nmexp.ranges import NonNegativeInt, PositiveFloat, PositiveInt

Smoothing = Literal["exp", "floor", "add-k", "none"]


class Score(NamedTuple):
    value: float
    signature: str = ""


@dataclass(kw_only=True, frozen=True)
class Evaluator(ABC):
    name: str
    lower_is_better: ClassVar[bool] = False

    @abstractmethod
    def score(self, hypotheses: Sequence[str], references: Sequence[str]) -> Score: ...

    def for_references(self, references: Sequence[str]) -> "Evaluator":
        """Return this evaluator with whatever it leaves to the references settled."""
        return self


class Comparison(Evaluator):
    """An evaluator that needs one reference for each hypothesis."""

    @abstractmethod
    def compare(self, hypotheses: Sequence[str], references: Sequence[str]) -> Score:
        """The lists are equally long, and not empty."""

    def score(self, hypotheses: Sequence[str], references: Sequence[str]) -> Score:
        # sacreBLEU would silently score the shorter list.
        if len(hypotheses) != len(references):
            raise UserError(
                f"{self.name} needs one reference for each translation, but got "
                f"{len(references):,} for {len(hypotheses):,}."
            )
        return self.compare(hypotheses, references) if hypotheses else Score(0.0)


def without_repeats(words: Sequence[str]) -> list[str]:
    """Each run of equal words as one word."""
    return [word for word, _ in groupby(words)]


class SacreEvaluator(Comparison):
    @abstractmethod
    def metric(self, library: Any, references: Sequence[str]) -> Any:
        """The scorer, made from the module `sacrebleu.metrics`."""

    def arguments(self, hypotheses: Sequence[str], references: Sequence[str]) -> tuple[Any, Any]:
        """The hypotheses and the sets of references that the scorer gets."""
        return hypotheses, [references]

    def compare(self, hypotheses: Sequence[str], references: Sequence[str]) -> Score:
        from sacrebleu import metrics

        metric = self.metric(metrics, references)
        value = metric.corpus_score(*self.arguments(hypotheses, references)).score
        return Score(value, str(metric.get_signature()))


@dataclass(kw_only=True, frozen=True)
class BLEUEvaluator(SacreEvaluator):
    name: str = "BLEU"
    n: PositiveInt = 4
    lowercase: bool = False
    tokenize: Literal["13a", "intl", "zh", "char", "none"] | None = None
    smooth_method: Smoothing = "exp"
    smooth_value: float | None = None
    use_effective_order: bool = False
    force: bool = False
    deduplicate: bool = False
    multiple_references_separator: str | None = None
    smooth: Smoothing | None = None  # The older names of smooth_method and smooth_value.
    smooth_floor: float | None = None

    def __post_init__(self) -> None:
        separator = self.multiple_references_separator
        require(
            ("smooth", not self.smooth or self.smooth_method == "exp", "repeats smooth_method."),
            (
                "smooth_floor",
                None in (self.smooth_floor, self.smooth_value),
                "repeats smooth_value.",
            ),
            (
                "multiple_references_separator",
                separator is None or split_words(separator) == [separator],
                "must be one token, without spaces.",
            ),
        )

    def arguments(self, hypotheses: Sequence[str], references: Sequence[str]) -> tuple[Any, Any]:
        if self.deduplicate:
            hypotheses = [" ".join(without_repeats(split_words(line))) for line in hypotheses]
        if self.multiple_references_separator is None:
            return hypotheses, [references]
        # sacreBLEU takes None where a sentence has fewer references than others.
        return hypotheses, list(zip_longest(*map(self._alternatives, references)))

    def _alternatives(self, line: str) -> list[str]:
        runs = groupby(split_words(line), lambda word: word != self.multiple_references_separator)
        return [" ".join(words) for is_reference, words in runs if is_reference] or [""]

    def for_references(self, references: Sequence[str]) -> Evaluator:
        return replace(self, tokenize=self.tokenize or tokenizer_for(references))  # type: ignore[arg-type]

    def metric(self, library: Any, references: Sequence[str]) -> Any:
        return library.BLEU(
            max_ngram_order=self.n,
            lowercase=self.lowercase,
            tokenize=self.tokenize or tokenizer_for(references),
            smooth_method=self.smooth or self.smooth_method,
            smooth_value=self.smooth_value if self.smooth_floor is None else self.smooth_floor,
            effective_order=self.use_effective_order,
            force=self.force,
        )


@dataclass(kw_only=True, frozen=True)
class ChrFEvaluator(SacreEvaluator):
    name: str = "chrF"
    n: PositiveInt = 6
    beta: PositiveFloat = 2
    word_order: NonNegativeInt = 0
    ignored_symbols: Sequence[str] | None = None

    def __post_init__(self) -> None:
        are_characters = all(len(symbol) == 1 for symbol in self.ignored_symbols or ())
        require(("ignored_symbols", are_characters, "each must be one character."))

    def arguments(self, hypotheses: Sequence[str], references: Sequence[str]) -> tuple[Any, Any]:
        removal = dict.fromkeys(map(ord, self.ignored_symbols or ()))
        kept = [[line.translate(removal) for line in lines] for lines in (hypotheses, references)]
        return kept[0], kept[1:]

    def metric(self, library: Any, references: Sequence[str]) -> Any:
        return library.CHRF(char_order=self.n, word_order=self.word_order, beta=self.beta)


@dataclass(kw_only=True, frozen=True)
class TEREvaluator(SacreEvaluator):
    name: str = "TER"
    lower_is_better: ClassVar[bool] = True

    def metric(self, library: Any, references: Sequence[str]) -> Any:
        return ter_for(tokenizer_for(references))


BLEU = BLEUEvaluator()
BLEU1 = BLEUEvaluator(name="BLEU-1", n=1)
BLEU2 = BLEUEvaluator(name="BLEU-2", n=2)
CHRF = ChrFEvaluator()
CHRF3 = ChrFEvaluator(name="chrF3", beta=3)
TER = TEREvaluator()
