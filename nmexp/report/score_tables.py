"""Scores and times: a row for each system, or a matrix with one axis as its columns."""

import math
from collections.abc import Iterator

from nmexp.report.rows import BATCHED, LATENCY, OVERLAPS, Row, Scoreboard
from nmexp.report.study import ABSENT, Labels
from nmexp.report.table import SIGNIFICANT, Column, Entry, Span, Table, p_value_text

PLAIN_BLEU = "plain BLEU"
TIME_NOTES = {
    LATENCY: f"{LATENCY}: the mean time for one sentence, translated on its own.",
    BATCHED: f"{BATCHED}: the time per sentence in batches.",
}
SEEDS_NOTE = "± is the standard deviation over seeds."


def score_table(board: Scoreboard) -> Table:
    rows = board.rows
    columns = [Column(axis, [row.labels.get(axis, ABSENT) for row in rows]) for axis in board.axes]
    notes = []
    if board.has_seeds:
        columns.append(Column("seeds", [str(len(row.trials)) for row in rows]))
        notes.append(SEEDS_NOTE)
    columns += [Column(name, _entries(board, name)) for name in board.metrics + board.times]
    notes += [TIME_NOTES[name] for name in board.times]
    for name, place in OVERLAPS.items():
        if any(counts := [row.overlap(name) for row in rows]):
            columns.append(Column(name, [ABSENT if n is None else f"{n:,}" for n in counts]))
            notes.append(f"{name}: test sentences whose source or reference is in {place}.")
    if any(row.baseline for row in rows):
        columns += _test_columns(rows)
        notes += _test_notes(board)
    return Table.of(f"Scores on {board.title}", columns, len(board.axes), notes)


def matrices(board: Scoreboard, axis: str) -> Iterator[Table]:
    """One for each score and time."""
    others = [each for each in board.axes if each != axis]

    def line(labels: Labels) -> tuple[str, ...]:
        return tuple(labels.get(each, ABSENT) for each in others)

    places = [(line(row.labels), row.labels.get(axis, ABSENT)) for row in board.rows]
    lines, labels = (list(dict.fromkeys(each)) for each in zip(*places, strict=True))
    for measure in board.metrics + board.times:
        entries = dict(zip(places, _entries(board, measure), strict=True))
        yield Table(
            title=f"{measure} by {axis}, on {board.title}",
            header=[*others, *labels],
            rows=[[*at, *(entries.get((at, label), ABSENT) for label in labels)] for at in lines],
            text_columns=len(others),
            notes=[SEEDS_NOTE] * board.has_seeds,
        )


def _entries(board: Scoreboard, measure: str) -> list[Entry]:
    best = _best(board, measure) if measure in board.metrics else []
    entries: list[Entry] = []
    for row in board.rows:
        if found := row.spread(measure):
            deviation = "" if found.deviation is None else f" ± {found.deviation:.2f}"
            entries.append([Span(f"{found.mean:.2f}", row in best), Span(deviation)])
        else:
            entries.append(ABSENT)
    return entries


def _best(board: Scoreboard, metric: str) -> list[Row]:
    """Among the rows of each reference."""
    best, choose = [], min if board.is_lower_better(metric) else max
    for rows in board.by_reference().values():
        spreads = {row: found for row in rows if (found := row.spread(metric))}
        means = {row: round(s.mean, 2) for row, s in spreads.items() if math.isfinite(s.mean)}
        if len(means) > 1:
            top = choose(means.values())
            best += [row for row, mean in means.items() if mean == top]
    return best


def _is_stored_bleu_plain(rows: list[Row]) -> bool:
    pairs = ((row.spread("BLEU"), row.bleu) for row in rows)
    return all(stored and abs(stored.mean - plain.score) < 1e-4 for stored, plain in pairs if plain)


def _test_columns(rows: list[Row]) -> Iterator[Column]:
    if not _is_stored_bleu_plain(rows):
        yield Column(PLAIN_BLEU, [f"{row.bleu.score:.2f}" if row.bleu else ABSENT for row in rows])
    tests = [row.against_baseline for row in rows]
    yield Column(
        "ΔBLEU",
        [
            f"{test[0]:+.2f}" if test else "baseline" if row.baseline else ABSENT
            for row, test in zip(rows, tests, strict=True)
        ],
    )
    yield Column("p ", [p_value_text(test[1]) if test else "" for test in tests])


def _test_notes(board: Scoreboard) -> Iterator[str]:
    tested = [row for row in board.rows if row.baseline]
    several = len({row.baseline for row in tested}) > 1
    against = "the baseline with the same reference" if several else "the baseline"
    yield f"ΔBLEU, p: paired bootstrap test against {against}; * p < {SIGNIFICANT}."
    if board.has_seeds:
        yield (
            "The test averages a row's seeds on each resample: it covers the choice of test "
            "sentences, not the luck of training."
        )
    signatures = " or ".join(dict.fromkeys(row.signature for row in tested))
    if _is_stored_bleu_plain(board.rows):
        yield f"The test's BLEU: {signatures}"
    else:
        yield f"The test uses {PLAIN_BLEU}, not the experiment's own evaluators: {signatures}"
