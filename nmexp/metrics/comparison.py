"""Several systems' translations of one test set, each tested against the first."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from unicodedata import is_normalized

from sacrebleu.metrics import BLEU, CHRF
from sacrebleu.metrics.base import Metric

from nmexp.data.parallel import has_surplus
from nmexp.data.segments import read_test_set
from nmexp.errors import UserError, suggest
from nmexp.metrics.bootstrap import Lines, estimates, sentence_statistics, signature
from nmexp.metrics.evaluators import without_repeats
from nmexp.metrics.quick_ter import MAX_CHARACTERS
from nmexp.metrics.tokenization import ter_for

log = logging.getLogger("nmexp")


@dataclass(frozen=True)
class Tested:
    score: float
    margin: float  # half the width of the 95% confidence interval
    p_value: float | None  # None for the first system


@dataclass(frozen=True)
class System:
    scores: dict[str, Tested]
    length_ratio: float
    repeated_tokens: float  # per cent


@dataclass(frozen=True)
class Compared:
    signatures: dict[str, str]
    systems: list[System]
    repeated_tokens_of_references: float


def read_parallel(paths: Sequence[Path], references: int = 0) -> list[Lines]:
    """Return the sentences of plain, SGML or XML files, of which the first are `references`."""
    texts = read_test_set(paths, references)
    if has_surplus(texts):
        counts = [f"  {len(text):>9,}  {path}" for path, text in zip(paths, texts, strict=True)]
        cause = "The files differ in their numbers of lines:"
        remedy = "Each needs one line for each sentence, even an empty one, in the same order."
        raise UserError("\n".join([cause, *counts, remedy]))
    count, shortest = min(zip(map(len, texts), paths, strict=True))
    if not count:
        raise UserError(f"{shortest}: the file is empty. Give one sentence on each line.")
    return [text[:count] for text in texts]


def metrics_named(names: Sequence[str], bleu: BLEU) -> dict[str, Metric]:
    """They follow BLEU's case and script, except that TER always ignores case."""
    known: dict[str, Metric] = {
        "BLEU": bleu,
        "chrF": CHRF(lowercase=bleu.lowercase),
        "chrF++": CHRF(lowercase=bleu.lowercase, word_order=2),
        "TER": ter_for(bleu.tokenizer_signature),
    }
    spelled = {name.lower(): name for name in known}
    for name in names:
        if name.lower() not in spelled:
            raise UserError(
                f"--metrics: there is no {name!r}.{suggest(name, known)} "
                f"Choose among {','.join(known)}."
            )
    return {spelled[name.lower()]: known[spelled[name.lower()]] for name in names}


def check_lengths_for_ter(paths: Sequence[Path], texts: Sequence[Lines]) -> None:
    for path, lines in zip(paths, texts, strict=True):
        for number, line in enumerate(lines, 1):
            if len(line) > MAX_CHARACTERS:
                raise UserError(
                    f"{path}:{number}: TER takes lines of at most {MAX_CHARACTERS:,} "
                    "characters. Give a sentence on each line, or pass --metrics BLEU,chrF."
                )


def warn_of_forms(paths: Sequence[Path], texts: Sequence[Lines], bleu: BLEU) -> None:
    """Forms of text that change the scores without any error."""
    are_composed = [is_normalized("NFC", "\n".join(lines)) for lines in texts]
    for path, lines, is_composed in zip(paths, texts, are_composed, strict=True):
        is_tokenized = sum(line.endswith(" .") for line in lines) >= max(10, len(lines) / 2)
        if is_tokenized and bleu.tokenizer_signature != "none":
            log.warning("%s looks tokenised. Published scores are of detokenised text.", path)
        if not is_composed and any(are_composed):
            log.warning("%s is not in Unicode's form NFC, so equal words may not match.", path)


def compare(
    systems: Sequence[Lines], references: Sequence[Lines], metrics: Mapping[str, Metric], bleu: BLEU
) -> Compared:
    """Lengths and repeats are counted in the tokens of `bleu`."""
    statistics = {
        metric: sentence_statistics(metric, systems, references)
        for metric in {bleu, *metrics.values()}
    }
    scores: list[dict[str, Tested]] = [{} for _ in systems]
    for name, metric in metrics.items():
        found = estimates(metric, statistics[metric])
        for index, each in enumerate(found):
            p_value = each.p_value(found[0]) if index else None
            scores[index][name] = Tested(each.score, each.margin, p_value)
    ratios = [bleu._compute_score_from_stats(row).ratio for row in statistics[bleu].sum(0)]
    return Compared(
        {name: signature(metric, len(references)) for name, metric in metrics.items()},
        list(map(System, scores, ratios, (_repeated(lines, bleu) for lines in systems))),
        _repeated([line for lines in references for line in lines], bleu),
    )


def _repeated(lines: Lines, bleu: BLEU) -> float:
    sentences = [bleu._preprocess_segment(line).split() for line in lines]
    repeats = sum(len(tokens) - len(without_repeats(tokens)) for tokens in sentences)
    return 100 * repeats / max(1, sum(map(len, sentences)))
