"""CTC prefix beam search, as a function of plain arrays, features and weights."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from nmexp.errors import require
from nmexp.lm.words import letters_of_tokens, listing_of
from nmexp.search import scoring
from nmexp.search.decoding import Decoding, Hypothesis
from nmexp.search.features import (
    DEFAULT_PRUNE_MARGIN,
    BlankRatio,
    Feature,
    LanguageModelSource,
    LengthError,
    MeanLanguageModel,
    NonWords,
    Repetitions,
    SummedLanguageModel,
    TokenCount,
    TrailingBlanks,
)
from nmexp.search.frames import Frames, Reach
from nmexp.search.lexicon import Lexicon
from nmexp.search.prefix_lm import PrefixLanguageModel
from nmexp.search.prefixes import PrefixTree

if TYPE_CHECKING:
    from nmexp.lm.model import NgramModel

__all__ = ["BeamSearch", "Hypothesis"]

TOKENS_PER_PLACE = 2  # A frame offers this many tokens for each place in the beam.
_READS_LANGUAGE_MODEL = (MeanLanguageModel, SummedLanguageModel)
BUILT_IN_FEATURES = (
    *_READS_LANGUAGE_MODEL,
    BlankRatio,
    TrailingBlanks,
    TokenCount,
    LengthError,
    Repetitions,
    NonWords,
)


class BeamSearch:
    """Finds the best translations of a sentence's frames. It keeps nothing between calls."""

    def __init__(
        self,
        features: Sequence[Feature],
        *,
        tokens: Sequence[str],
        split_factor: int,
        open_language_model: Callable[[LanguageModelSource | None], "NgramModel"] | None = None,
        word_list_of: Callable[[LanguageModelSource | None], Path] | None = None,
        beam_size: int = 10,
        divide_by_frames: bool = False,
        prune_margin: float | None = DEFAULT_PRUNE_MARGIN,
        score_margin: float | None = None,
    ) -> None:
        """`tokens[id]` is a token's piece. A `prune_margin` of None tries all 2b tokens."""
        require(
            ("beam_size", beam_size >= 1, "must be at least 1"),
            ("prune_margin", prune_margin is None or prune_margin >= 0, "must be at least 0"),
            ("score_margin", score_margin is None or score_margin > 0, "must be above 0"),
            feature_rule(features),
        )
        self.features = tuple(features)
        self.tokens = tuple(tokens)
        self.split_factor = split_factor
        self.beam_size = beam_size
        self.reach = Reach(
            TOKENS_PER_PLACE * beam_size, math.inf if prune_margin is None else prune_margin
        )
        self.divide_by_frames = divide_by_frames
        self.prune_margin, self.score_margin = prune_margin, score_margin
        self._words = [*tokens, "</s>"]
        self.sources: list[LanguageModelSource | None] = []
        for feature in features:
            if (
                isinstance(feature, _READS_LANGUAGE_MODEL)
                and feature.language_model not in self.sources
            ):
                self.sources.append(feature.language_model)
        self.models = list(map(open_language_model, self.sources)) if open_language_model else []
        counting = [each for each in features if isinstance(each, NonWords) and word_list_of]
        self.word_lists = {f.language_model: word_list_of(f.language_model) for f in counting}  # type: ignore[misc]
        self._lexicons = {key: Lexicon(path.read_bytes()) for key, path in self.word_lists.items()}
        self._letters = Lexicon(letters_of_tokens(tokens if counting else []))

    def search(self, frames: Frames, weights: Sequence[float], n_best: int = 1) -> list[Hypothesis]:
        """The best hypotheses, best first: `n_best` of them, or all that the beam holds."""
        decoding = self.start(frames, weights)
        decoding.finish()
        return decoding.best(n_best)

    def start(
        self, frames: Frames, weights: Sequence[float], reference: Sequence[int] = ()
    ) -> Decoding:
        """A search that has read no frame yet. Its node u is the first u tokens of `reference`."""
        if len(weights) != len(self.features) or not all(map(math.isfinite, weights)):
            names = ", ".join(feature.name for feature in self.features)
            require(("weights", False, f"needs one finite number for each of [{names}]"))
        frames = _checked(frames)
        frame_count = len(frames.blank)
        tree = PrefixTree(1 + len(reference) + frame_count * self.beam_size)
        for node, token in enumerate(reference):
            if not 0 <= token < len(self.tokens):
                raise ValueError(f"token {token} is not in the vocabulary")
            tree.child(node, token)
        models = [PrefixLanguageModel(model.kenlm, self._words, tree) for model in self.models]
        formulas = [self._formula(feature, frames, tree, models) for feature in self.features]
        scorer = scoring.Scorer(
            formulas, weights, self.divide_by_frames, frame_count, frames.source_length
        )
        return Decoding(
            frames,
            tree,
            scorer,
            beam_size=self.beam_size,
            width=self.reach.width,
            prune_margin=self.reach.margin,
            score_margin=self.score_margin or math.inf,
            vocabulary_size=len(self.tokens),
        )

    def _formula(
        self, feature: Feature, frames: Frames, tree: PrefixTree, models: list[PrefixLanguageModel]
    ) -> scoring.Formula:
        if not _is_users(feature):
            match feature:
                case MeanLanguageModel(language_model=source):
                    return scoring.MeanLanguageModel(models[self.sources.index(source)])
                case SummedLanguageModel(language_model=source):
                    return scoring.SummedLanguageModel(models[self.sources.index(source)])
                case BlankRatio(delta=delta):
                    return scoring.BlankRatio(
                        2 * (self.split_factor - 1) if delta is None else delta
                    )
                case TrailingBlanks():
                    return scoring.TrailingBlanks()
                case TokenCount():
                    return scoring.TokenCount()
                case LengthError(ratio=ratio):
                    return scoring.LengthError(ratio or 1.0)
                case Repetitions():
                    return scoring.Repetitions(tree)
                case NonWords(language_model=source):
                    lexicons = self._lexicons[source], Lexicon(listing_of([frames.source]))
                    return scoring.NonWords(tree, self._letters, *lexicons)
        return scoring.UserFormula(feature, tree, self.tokens)


def feature_rule(features: Sequence[Feature]) -> tuple[str, bool, str]:
    """For `require`: the search can compute each of the features."""
    wrong = [f for f in features if not (isinstance(f, BUILT_IN_FEATURES) or _is_users(f))]
    names = ", ".join(type(feature).__name__ for feature in wrong)
    return "features", not wrong, f"{names} must subclass Feature and define `value`"


def _is_users(feature: object) -> bool:
    return isinstance(feature, Feature) and type(feature).value is not Feature.value


def _checked(frames: Frames) -> Frames:
    """The compiled loop trusts the arrays' types and shapes."""
    blank = np.ascontiguousarray(frames.blank, np.float32)
    tokens = np.ascontiguousarray(frames.tokens, np.int32)
    scores = np.ascontiguousarray(frames.scores, np.float32)
    if tokens.shape != scores.shape or tokens.shape[:-1] != blank.shape:
        shapes = f"{blank.shape}, {tokens.shape} and {scores.shape}"
        raise ValueError(f"frames must have the shapes [T], [T, K] and [T, K], not {shapes}")
    return Frames(blank, tokens, scores, frames.source_length, frames.source)
