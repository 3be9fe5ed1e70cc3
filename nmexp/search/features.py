"""The features that a CTC beam search weighs, as INI objects.

The built-in ones hold settings only: their formulas are compiled, in `scoring.py`.
"""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from nmexp.ranges import NonNegativeFloat, PositiveFloat

# Whatever names a language model. The search only hands it to `open_language_model`.
LanguageModelSource = object

# Tokens this many nats below the best of their frame are not tried.
DEFAULT_PRUNE_MARGIN = 5.0


class Prefix(NamedTuple):
    """An unfinished translation, as a user's feature sees it."""

    tokens: tuple[int, ...]
    pieces: tuple[str, ...]
    frames_read: int
    trailing_blanks: int
    source_length: int
    finished: bool


class Feature:
    """A number that describes a hypothesis. To add one, subclass this and define `value`."""

    name: str
    usual_weight: ClassVar[float] = 0.0
    """Where `PlateauSearch` starts. A weight that hardly changes BLEU stays near this one."""

    def __init_subclass__(cls) -> None:
        if "name" not in vars(cls):
            cls.name = cls.__name__

    def value(self, prefix: Prefix) -> float:
        """The unweighted value for the whole prefix, not the change since the last frame."""
        raise NotImplementedError


@dataclass(frozen=True)
class MeanLanguageModel(Feature):
    """The language model's log10 probability per token."""

    language_model: LanguageModelSource | None = None
    name: str = "mean_lm"


@dataclass(frozen=True)
class SummedLanguageModel(Feature):
    """The language model's log10 probability, with `</s>` after the last frame."""

    language_model: LanguageModelSource | None = None
    name: str = "summed_lm"
    usual_weight = 0.5


@dataclass(frozen=True)
class BlankRatio(Feature):
    """How far blanks per token exceed `delta`, by default 2(k - 1) for a split factor of k."""

    delta: NonNegativeFloat | None = None
    name: str = "blank_ratio"


@dataclass(frozen=True)
class TrailingBlanks(Feature):
    """How far the closing run of blanks exceeds the source's length."""

    name: str = "trailing_blanks"


@dataclass(frozen=True)
class TokenCount(Feature):
    """The number of tokens, which offsets a language model's pull toward short output."""

    name: str = "token_count"
    usual_weight = 1.0


@dataclass(frozen=True)
class LengthError(Feature):
    """How many tokens a translation is from `ratio` times its source's.

    An unfinished one can only be too long. By default the ratio is that of the validation set.
    """

    ratio: PositiveFloat | None = None
    name: str = "length_error"


@dataclass(frozen=True)
class Repetitions(Feature):
    """How many tokens double the one before, or form a pair with it that came earlier."""

    name: str = "repetitions"


@dataclass(frozen=True)
class NonWords(Feature):
    """The number of words that occur neither in the language model's text nor in the source.

    An unfinished word counts as soon as no such word begins with it. Case is ignored.
    """

    language_model: LanguageModelSource | None = None
    name: str = "non_words"
    # To BLEU a non-word is no worse than any wrong word, but to a reader it is.
    usual_weight = -3.0


def default_features(with_language_model: bool, with_its_text: bool = False) -> list[Feature]:
    if not with_language_model:
        return [TokenCount()]
    return [SummedLanguageModel(), TokenCount(), *[NonWords()] * with_its_text]
