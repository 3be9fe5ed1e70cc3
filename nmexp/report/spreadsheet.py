"""Every row of a report as CSV, with its numbers unrounded."""

import csv
import io
import re
from collections.abc import Iterable, Mapping

from nmexp.report.rows import OVERLAPS, Row, Scoreboard
from nmexp.report.table import printable

Field = str | float | None
# A column's group, by which they are ordered, and its name.
Fields = dict[tuple[int, str], Field]


def spreadsheet(boards: Iterable[tuple[str, Scoreboard]]) -> str:
    """Each board comes with the name of its section."""
    rows = [_fields(section, board, row) for section, board in boards for row in board.rows]
    columns = sorted(dict.fromkeys(key for row in rows for key in row), key=lambda key: key[0])
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(_inert(name) for _, name in columns)
    writer.writerows([_inert(row.get(column)) for column in columns] for row in rows)
    return text.getvalue()


def _fields(section: str, board: Scoreboard, row: Row) -> Fields:
    measures: dict[str, Field] = {"seeds": len(row.trials)}
    for name in board.metrics + board.times:
        mean, deviation = row.spread(name) or (None, None)
        measures |= {name: mean, f"{name} sd": deviation} if board.has_seeds else {name: mean}
    measures |= {n: row.overlap(n) for n in OVERLAPS if any(r.overlap(n) for r in board.rows)}
    difference, p_value = row.against_baseline or (None, None)
    test: dict[str, Field] = {
        "plain BLEU": row.bleu.score if row.bleu else None,
        "plain BLEU margin": row.bleu.margin if row.bleu else None,
        "baseline": row.baseline.name if row.baseline else None,
        "BLEU difference": difference,
        "p": p_value,
        "from": "; ".join(trial.member.name for trial in row.trials),
    }
    place = {"section": section, "dataset": board.dataset}
    groups: list[Mapping[str, Field]] = [place, row.labels, measures, test]
    return {(at, name): value for at, group in enumerate(groups) for name, value in group.items()}


def _inert(field: Field) -> Field:
    """A spreadsheet runs a field that begins like a formula, even after a ; where it splits so."""
    if not isinstance(field, str) or re.fullmatch(r"[+-]?[\d.]+(e[+-]?\d+)?", field):
        return field
    return re.sub(r"(^|;)(?=[\s\"]*[=+@-])", r"\1'", printable(field))
