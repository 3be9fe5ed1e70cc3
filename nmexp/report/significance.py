"""Testing each row's BLEU against a baseline that has the same reference."""

from itertools import islice

from nmexp.metrics.bootstrap import Estimate, estimates, scores, sentence_statistics, signature
from nmexp.metrics.tokenization import bleu_for
from nmexp.report.rows import Lines, Row, Scoreboard
from nmexp.report.selection import Conditions, attributes
from nmexp.report.study import Study


def add_significance(board: Scoreboard, study: Study, baseline: Conditions) -> bool:
    """Whether any row meets `baseline`. A group without one falls back on its first row."""
    is_met = False
    for reference, rows in board.by_reference().items():
        meeting = [
            row
            for row in rows
            if any(baseline.hold_for(attributes(study, t.member, t.output)) for t in row.trials)
        ]
        is_met |= bool(meeting)
        if reference:
            _score(rows, reference)
            for row in rows if len(rows) > 1 else ():
                row.baseline = (meeting or rows)[0]
    return is_met


def _score(rows: list[Row], reference: Lines) -> None:
    bleu, trials = bleu_for(reference), [trial for row in rows for trial in row.trials]
    statistics = sentence_statistics(bleu, [trial.translations for trial in trials], [reference])
    found = iter(estimates(bleu, statistics))
    for row in rows:
        row.bleu = Estimate.mean(list(islice(found, len(row.trials))))
        row.signature = signature(bleu, 1)
    bleu.effective_order = True  # as sacreBLEU scores single sentences
    for index, trial in enumerate(trials):
        trial.sentence_bleu = scores(bleu, statistics[:, index]).tolist()
