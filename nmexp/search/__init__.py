"""CTC beam search and the tuning of its feature weights.

The names here are those of INI files and users' own features, and they import quickly. The
search itself is `nmexp.search.beam.BeamSearch`.
"""

from nmexp.search.features import (
    BlankRatio,
    Feature,
    LengthError,
    MeanLanguageModel,
    NonWords,
    Prefix,
    Repetitions,
    SummedLanguageModel,
    TokenCount,
    TrailingBlanks,
)
from nmexp.search.tuners import GridSearch, Perceptron, PlateauSearch, RandomSearch, Tuner

__all__ = [
    "BlankRatio",
    "Feature",
    "GridSearch",
    "LengthError",
    "MeanLanguageModel",
    "NonWords",
    "Perceptron",
    "PlateauSearch",
    "Prefix",
    "RandomSearch",
    "Repetitions",
    "SummedLanguageModel",
    "TokenCount",
    "TrailingBlanks",
    "Tuner",
]
