"""Whether a language model counts the same units as a translation vocabulary.

KenLM scores a token it lacks as unknown without a word of warning. Yet the share of tokens that it
knows proves little: a joint vocabulary holds source-language tokens, and a model of a short text
lacks rare ones. So each kind of mismatch is recognised by a trace of its own.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import kenlm

WORD_START = "\u2581"  # SentencePiece's mark

MIN_COVERAGE = 0.5
MIN_SHARED_MASS_OF_PIECES = 0.95
MIN_SHARED_MASS_OF_WORDS = 0.5
MAX_SPLIT_SHARE = 0.02
MIN_CAPITALISED_SHARE = 0.02


@dataclass(frozen=True)
class Coverage:
    """The evidence about one model and one vocabulary."""

    tokens: int
    known: int
    """Vocabulary tokens that the model has."""
    running: float | None
    """The share of a sample of target text that the model has, if there is a sample."""
    shared_mass: float
    """The share of the model's unigram probability that falls on vocabulary tokens."""
    split: int
    """Tokens that the model lacks, but has seen spelt as two pieces."""
    of_pieces: bool
    lacks_capitals: bool

    @property
    def share(self) -> float:
        return self.known / max(self.tokens, 1) if self.running is None else self.running

    def __str__(self) -> str:
        of_text = "" if self.running is None else f" and {self.running:.1%} of the target text"
        return (
            f"knows {self.known:,} of the vocabulary's {self.tokens:,} tokens{of_text}; "
            f"{self.shared_mass:.1%} of its unigram probability is on those tokens"
        )

    def mismatch(self) -> str | None:
        """What the model seems to be, if it does not fit the vocabulary."""
        if self.of_pieces and self.shared_mass < MIN_SHARED_MASS_OF_PIECES:
            return "It counts whole words, or another subword model's pieces."
        # A word list is cut off by frequency, so a fitting model may hold many more words.
        if self.shared_mass < MIN_SHARED_MASS_OF_WORDS and self.share < MIN_COVERAGE:
            return "It counts other units than the vocabulary's."
        if self.lacks_capitals:
            return "It has no capital letters, so its text was lower-cased."
        if self.split > MAX_SPLIT_SHARE * self.known:
            return (
                f"It spells {self.split:,} of the other tokens in smaller pieces, "
                "so it counts another subword model's pieces."
            )
        if self.running is not None and self.running < MIN_COVERAGE:
            return "Its text is too short, or in another language."
        return None


def measure_coverage(
    model: kenlm.Model, tokens: Sequence[str], sample: Mapping[str, int] | None = None
) -> Coverage:
    types = dict.fromkeys(tokens, 1)
    known = [token for token in types if token in model]
    missing = [token for token in types if token not in model]
    of_pieces = any(token.startswith(WORD_START) for token in types)
    text_tokens = sum(sample.values()) if sample else 0
    running = None
    if sample and text_tokens:
        running = sum(count for token, count in sample.items() if token in model) / text_tokens
    return Coverage(
        tokens=len(types),
        known=len(known),
        running=running,
        shared_mass=_shared_mass(model, known),
        split=sum(_is_seen_split(model, token) for token in missing) if of_pieces else 0,
        of_pieces=of_pieces,
        lacks_capitals=_lacks_capitals(known, sample if sample and text_tokens else types),
    )


def _shared_mass(model: kenlm.Model, known: Sequence[str]) -> float:
    empty, after = kenlm.State(), kenlm.State()
    model.NullContextWrite(empty)

    def mass(words: Sequence[str]) -> float:
        return sum(10 ** model.BaseScore(empty, word, after) for word in words)

    ordinary = [token for token in known if token not in ("<s>", "</s>")]
    available = 1 - mass(["<unk>", "</s>"])
    return min(1.0, mass(ordinary) / available) if available > 0 else 1.0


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
