"""Cutting a line that is too long for one pass into pieces, with no token dropped."""

from collections.abc import Sequence
from itertools import chain, pairwise

from nmexp.data.processors.tags import TAG
from nmexp.data.sequences import Field
from nmexp.data.spelling import Spelling
from nmexp.data.vocabulary import WORD_START
from nmexp.runtime.engine import Sentence

SENTENCE_ENDS = tuple(".!?。！？")
CLAUSE_ENDS = tuple(",;:，；")
WORD_ENDS = WORD_START, "_"  # as split punctuation and word pieces mark them


def pieces_of(
    sources: Sentence, fields: Sequence[Field], longest: int, limit: int
) -> list[Sentence]:
    """The input `longest` is cut where it suits, and the others in the same proportions."""
    vocabulary, cut = fields[longest].vocabulary, sources[longest]
    points = cut_points([vocabulary.tokens[index] for index in cut], limit)
    # No sentence that a character model has seen begins with a space.
    spans = [(at + (cut[at] == vocabulary.spelt_space), end) for at, end in pairwise(points)]
    tagged = {
        field.series
        for field, ids in zip(fields, sources, strict=True)
        if ids and TAG.fullmatch(field.vocabulary.tokens[ids[0]])
    }

    def shares(field: Field, ids: list[int]) -> list[list[int]]:
        units = Spelling.by_word(ids) if field.vocabulary.spells_words else [[id_] for id_ in ids]
        bounds = (
            (at * len(units) // len(cut) for at in span) for span in spans if span[0] < span[1]
        )
        tag = units[:1] if field.series in tagged else []  # Each piece must ask for the language.
        return [list(chain(*tag * bool(start), *units[start:end])) for start, end in bounds]

    return list(zip(*map(shares, fields, sources), strict=True))


def cut_points(tokens: Sequence[str], limit: int) -> list[int]:
    """Offsets from 0 to the end that are at most `limit` apart.

    A long line is usually a paragraph, and models are trained on sentences, so every sentence
    end is used. What is still too long is cut after a clause or else before a word.
    """
    marks_words = sum(token.startswith(WORD_START) for token in tokens) > sum(
        len(token) > 1 and token.endswith(WORD_ENDS) for token in tokens
    )

    def starts_word(at: int) -> bool:
        return tokens[at].startswith(WORD_START) if marks_words else tokens[at - 1][-2:] != "@@"

    def follows(endings: tuple[str, ...], at: int) -> bool:
        before = tokens[at - 1] if marks_words else tokens[at - 1].rstrip("".join(WORD_ENDS))
        return before.endswith(endings) and (starts_word(at) or not before[-1].isascii())

    def starts_sentence(at: int) -> bool:
        opening = "".join(tokens[at : at + 2]).lstrip(WORD_START)  # A space may be a whole token.
        return follows(SENTENCE_ENDS, at) and not opening[:1].islower()

    sentences = [0, *filter(starts_sentence, range(1, len(tokens))), len(tokens)]
    points = [0]
    for _, end in pairwise(sentences):
        while end - points[-1] > limit:
            window = range(points[-1] + limit, points[-1] + limit // 2, -1)
            points.append(max(window, key=lambda at: (follows(CLAUSE_ENDS, at), starts_word(at))))
        points.append(end)
    return points
