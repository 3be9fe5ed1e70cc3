"""What the page's script needs to show sentences, as JSON that is safe inside HTML."""

import json
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from nmexp.records import Inspected
from nmexp.report.examples import DAMPING, WORD, Translated
from nmexp.report.rows import Row, Trial
from nmexp.report.table import printable

END = "</s>"


def sentence_data(texts: Translated) -> str:
    """Each line's distinct translations are stored once, and systems point to them."""
    distinct: list[dict[str, int]] = [{} for _ in range(len(texts))]
    systems = [_system(row, trial, distinct) for row, trial in texts.systems]
    content = {
        "word": WORD,
        "damping": DAMPING,
        "source": list(map(printable, texts.source)),
        "reference": list(map(printable, texts.reference)),
        "translations": [list(map(printable, line)) for line in distinct],
        "systems": systems,
    }
    text = json.dumps(content, ensure_ascii=False, separators=(",", ":"))
    return text.replace("<", "\\u003c").encode(errors="replace").decode()


def _system(row: Row, trial: Trial, distinct: list[dict[str, int]]) -> dict[str, Any]:
    lines, inspected = zip(distinct, trial.translations, strict=True), trial.output.inspected
    is_first_seed = trial is row.trials[0]
    return {
        "name": printable(row.name + f", seed {trial.member.seed}" * (len(row.trials) > 1)),
        "isBaseline": is_first_seed and row.baseline is row,
        "score": row.bleu.score if row.bleu and is_first_seed else None,
        "picks": [seen.setdefault(text, len(seen)) for seen, text in lines],
        "bleu": [round(value) for value in trial.sentence_bleu],
        "inspected": {
            each.line - 1: {
                "milliseconds": _number(each.milliseconds),
                "features": _features(each.features, _weights(each, trial.output.weights)),
                "frames": [list(map(printable, group)) for group in frames],
            }
            for each, frames in zip(inspected, frames_by_token(inspected), strict=True)
        },
    }


def _number(value: float) -> float | str:
    """JSON has no infinity, but JavaScript's Number() reads it from a string."""
    return float(f"{value:.5g}") if math.isfinite(value) else json.dumps(value)


def _weights(sentence: Inspected, weights: Mapping[str, float]) -> Mapping[str, float]:
    """A search may divide the CTC term by the frames, so its weight follows from the score."""
    values = sentence.features
    if sentence.score is None or not values.get("ctc") or weights.keys() != values.keys():
        return weights
    others = sum(weights[name] * value for name, value in values.items() if name != "ctc")
    return {**weights, "ctc": (sentence.score - others) / values["ctc"]}


def _features(values: Mapping[str, float], weights: Mapping[str, float]) -> list[list[object]]:
    return [
        [printable(name), _number(value), _number(weights[name]) if name in weights else None]
        for name, value in values.items()
    ]


def frames_by_token(sentences: Sequence[Inspected]) -> list[list[list[str]]]:
    """For each sentence, lists of a source token and then its frames.

    Whether an end symbol has frames too is decided by all the sentences together: 12 frames for 3
    tokens may be 3 x 4 or 4 x 3. Frames that do not divide evenly go under one empty token.
    """
    votes = Counter(
        (extra, len(each.frames) // count)
        for each in sentences
        for extra in (0, 1, -1)
        if each.frames
        and (count := len(each.source_tokens) + extra) > 0
        and len(each.frames) % count == 0
    )
    (extra, size), _ = votes.most_common(1)[0] if votes else ((0, 0), 0)
    grouped = []
    for each in sentences:
        tokens, frames = [*each.source_tokens, END][: len(each.source_tokens) + extra], each.frames
        if frames and len(frames) == size * len(tokens):
            groups = [[text, *frames[at * size :][:size]] for at, text in enumerate(tokens)]
        else:
            groups = [["", *frames]] if frames else []
        grouped.append(groups)
    return grouped
