"""Scoring given translations with an autoregressive model."""

from collections.abc import Sequence
from typing import NamedTuple

from nmexp.data.sequences import counted
from nmexp.errors import UserError
from nmexp.runtime.engine import Engine, Sentence, report_cuts
from nmexp.runtime.stepwise import StepwiseEngine

# A pair cannot be cut into pieces, and attention takes memory with the square of its length.
MAX_WHOLE_TOKENS = 4000


class Scored(NamedTuple):
    """A given translation as the model sees it. For a blank source, the lists are empty."""

    log_probability: float | None
    tokens: list[str]  # the last is </s>
    token_log_probabilities: list[float]
    source_tokens: list[str]  # one for each column of the attention
    attention: list[list[float]] | None  # a row for each token


def force(
    engine: StepwiseEngine,
    sources: Sequence[Sentence],
    targets: Sequence[list[int]] | None,
    rank: int,
    *,
    attention: bool,
    first_line: int,
) -> list[Scored]:
    """Without `targets`, through the engine's own translations of that `rank`."""
    rows = [row for row, ids in enumerate(sources) if any(ids) or not engine.fields]
    pairs = [[*sources[row], targets[row] if targets else []] for row in rows]
    check_whole(
        [[*counted(engine.fields, p), p[-1]] for p in pairs], [first_line + row for row in rows]
    )
    if targets is None:
        for pair, tokens in zip(pairs, own_tokens(engine, pairs, rank), strict=True):
            pair[-1] = tokens
    results = [Scored(None, [], [], [], [] if attention else None)] * len(sources)
    forced = engine.force(pairs, attention=attention)
    for row, pair, (scores, weights) in zip(rows, pairs, forced, strict=True):
        results[row] = Scored(
            float(scores.sum()),
            [engine.target.tokens[index] for index in (*pair[-1], engine.target.end)],
            scores.tolist(),
            engine.attended_tokens(pair),
            None if weights is None else weights.tolist(),
        )
    return results


def check_whole(sentences: Sequence[Sentence], line_numbers: Sequence[int]) -> None:
    for number, sentence in zip(line_numbers, sentences, strict=True):
        if (length := max(map(len, sentence))) > MAX_WHOLE_TOKENS:
            raise UserError(
                f"Line {number} has {length:,} tokens, and at most {MAX_WHOLE_TOKENS:,} can be "
                "read at once. Split it into sentences."
            )


def own_tokens(engine: Engine, sentences: Sequence[Sentence], rank: int = 1) -> list[list[int]]:
    found = engine.best(sentences, rank, False)
    report_cuts(found, 1)
    return [list(ranked[-1].tokens) for ranked in found]
