"""Whether a language model counts the same units as a translation vocabulary.

KenLM scores a token it lacks as unknown without a word of warning. Yet the share of tokens that it
knows proves little: a joint vocabulary holds source-language tokens, and a model of a short text
lacks rare ones. So each kind of mismatch is recognised by a trace of its own.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import kenlm

from nmexp.data.vocabulary import WORD_START
from nmexp.lm.numbering import MARKERS

# docs/language-models.md has the measurements behind these limits.
MIN_COVERAGE = 0.5
MIN_SHARED_MASS = 0.5
MAX_FOREIGN_MASS = 0.02
MAX_SPLIT_SHARE = 0.02
CHANCE_SPLITS = 2
MIN_CAPITALISED_SHARE = 0.02


@dataclass(frozen=True)
class Coverage:
    """The evidence about one model and one vocabulary."""

    tokens: int
    known: int
    """Vocabulary tokens that the model has."""
    share: float
    """How much of a sample of target text the model has or, without one, of the vocabulary."""
    is_sampled: bool
    shared_mass: float
    """The model's unigram probability on vocabulary tokens."""
    foreign_mass: float
    """Its unigram probability on words that the vocabulary's segmenter never writes."""
    split: int
    """Tokens that the model lacks, but has seen spelt as two pieces."""
    lacks_capitals: bool

    def __str__(self) -> str:
        of_text = f" and {self.share:.1%} of the target text" if self.is_sampled else ""
        return (
            f"knows {self.known:,} of the vocabulary's {self.tokens:,} tokens{of_text}; "
            f"{self.shared_mass:.1%} of its unigram probability is on those tokens"
        )

    def mismatch(self) -> str | None:
        """What the model seems to be, if it does not fit the vocabulary."""
        if self.foreign_mass > MAX_FOREIGN_MASS:
            return "It counts whole words, or another subword model's pieces."
        if self.shared_mass < MIN_SHARED_MASS and self.share < MIN_COVERAGE:
            return "It counts other units than the vocabulary's."
        if self.lacks_capitals:
            return "It has no capital letters, so its text was lower-cased."
        if self.split > max(CHANCE_SPLITS, MAX_SPLIT_SHARE * self.known):
            return (
                f"It spells {self.split:,} of the other tokens in smaller pieces, "
                "so it counts another subword model's pieces."
            )
        if self.is_sampled and self.share < MIN_COVERAGE:
            return "Its text is too short, or in another language."
        return None


def measure_coverage(
    model: kenlm.Model,
    words: Sequence[str],
    tokens: Sequence[str],
    sample: Mapping[str, int] | None = None,
) -> Coverage:
    """`words` are the model's own, where its file lists them."""
    types = dict.fromkeys(tokens, 1)
    counts = sample if sample and any(sample.values()) else types
    covered = sum(count for token, count in counts.items() if token in model)
    known = [token for token in types if token in model]
    missing: list[str] = []
    foreign: list[str] = []
    # A word list is cut off by frequency, so only among pieces do these two mean anything.
    if any(token.startswith(WORD_START) for token in types):
        missing = [token for token in types if token not in model]
        # SentencePiece passes characters that it lacks through as pieces of their own.
        alphabet = set("".join(types))
        foreign = [word for word in words if word not in types and alphabet.issuperset(word)]
    return Coverage(
        tokens=len(types),
        known=len(known),
        share=covered / max(sum(counts.values()), 1),
        is_sampled=counts is sample,
        shared_mass=_unigram_mass(model, known),
        foreign_mass=_unigram_mass(model, foreign),
        split=sum(_is_seen_split(model, token) for token in missing),
        lacks_capitals=_lacks_capitals(known, counts),
    )


def _unigram_mass(model: kenlm.Model, words: Sequence[str]) -> float:
    """The words' share of the unigram probability that is not on markers."""
    empty, after = kenlm.State(), kenlm.State()
    model.NullContextWrite(empty)

    def mass(words: Iterable[str]) -> float:
        return sum(10 ** model.BaseScore(empty, word, after) for word in words)

    own = mass(word for word in words if word not in MARKERS)
    return own and own / max(own, 1 - mass(["<unk>", "</s>"]))


def _is_seen_split(model: kenlm.Model, token: str) -> bool:
    """A segmenter that has the token almost never writes its two halves side by side."""
    empty, middle, after = kenlm.State(), kenlm.State(), kenlm.State()
    model.NullContextWrite(empty)
    for cut in range(1, len(token)):
        left, right = token[:cut], token[cut:]
        if left in model and right in model:
            model.BaseScore(empty, left, middle)
            if model.BaseFullScore(middle, right, after).ngram_length == 2:
                return True
    return False


def _lacks_capitals(known: Sequence[str], counts: Mapping[str, int]) -> bool:
    """The model is mostly of lower-case letters and has no capitals, though `counts` has."""
    capitalised = sum(count for token, count in counts.items() if _has_capital(token))
    return (
        capitalised > MIN_CAPITALISED_SHARE * sum(counts.values())
        and not any(map(_has_capital, known))
        and sum(token.islower() for token in known) > len(known) / 2
    )


def _has_capital(token: str) -> bool:
    is_byte_piece = token.startswith("<0x")
    return token != token.lower() and not is_byte_piece
