"""A study's results by test set, with a row for each system and a trial for each of its seeds."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from nmexp.errors import UserError
from nmexp.files import read_lines
from nmexp.metrics.bootstrap import Estimate
from nmexp.records import Output
from nmexp.report.reading import confined
from nmexp.report.selection import Conditions, attributes
from nmexp.report.study import SERIES, Labels, Member, Study, differing, name_of

LATENCY, BATCHED = "latency ms", "batched ms"
IN_TRAINING, IN_LM = "in training", "in LM"
OVERLAPS = {IN_TRAINING: "the training text", IN_LM: "the language model's text"}

Lines = tuple[str, ...]


class Spread(NamedTuple):
    mean: float
    deviation: float | None  # the sample's standard deviation; None for one value


@dataclass(eq=False)
class Trial:
    member: Member
    output: Output
    translations: Lines = ()  # These three are empty if missing.
    source: Lines = ()
    reference: Lines = ()
    sentence_bleu: Sequence[float] = ()

    @cached_property
    def times(self) -> dict[str, float]:
        alone = spread(each.milliseconds for each in self.output.inspected)
        times = {LATENCY: alone and alone.mean, BATCHED: self.output.batched_milliseconds}
        return {name: value for name, value in times.items() if value is not None}


@dataclass(eq=False)
class Row:
    labels: Labels  # with the series
    trials: list[Trial]
    name: str = ""
    bleu: Estimate | None = None  # from the translations, whatever the stored scores are
    signature: str = ""
    baseline: "Row | None" = None

    def values(self, measure: str) -> list[float]:
        found = (trial.times | trial.output.scores for trial in self.trials)
        return [each[measure] for each in found if measure in each]

    def overlap(self, name: str) -> int | None:
        """Return how many test sentences are in one of the `OVERLAPS`, if that is known."""
        found = self.trials[0].output.overlap
        return found and (found.training if name == IN_TRAINING else found.language_model)  # type: ignore[return-value]

    def spread(self, measure: str) -> Spread | None:
        return spread(self.values(measure))

    @property
    def against_baseline(self) -> tuple[float, float] | None:
        """The difference in BLEU, and its p-value."""
        if not (self.bleu and self.baseline and self.baseline.bleu) or self.baseline is self:
            return None
        return self.bleu.score - self.baseline.bleu.score, self.bleu.p_value(self.baseline.bleu)


@dataclass
class Scoreboard:
    """Everything on one test set."""

    dataset: str
    rows: list[Row]
    axes: list[str] = field(init=False)  # those in which the rows differ
    title: str = field(init=False)

    def __post_init__(self) -> None:
        labels = self.rows[0].labels
        self.axes = differing([row.labels for row in self.rows]) or list(labels)
        for row in self.rows:
            row.name = name_of(row.labels, self.axes)
        shared = ", ".join(f"{axis}={labels[axis]}" for axis in labels if axis not in self.axes)
        self.title = f"{self.dataset} ({shared})" if shared else self.dataset

    @property
    def trials(self) -> Iterator[Trial]:
        return (trial for row in self.rows for trial in row.trials)

    @cached_property
    def metrics(self) -> list[str]:
        return list(dict.fromkeys(name for trial in self.trials for name in trial.output.scores))

    @property
    def times(self) -> list[str]:
        return [name for name in (LATENCY, BATCHED) if any(row.values(name) for row in self.rows)]

    @property
    def main_metric(self) -> str | None:
        return "BLEU" if "BLEU" in self.metrics else next(iter(self.metrics), None)

    @cached_property
    def has_seeds(self) -> bool:
        return any(len(row.trials) > 1 for row in self.rows)

    def is_lower_better(self, metric: str) -> bool:
        return any(metric in trial.output.lower_is_better for trial in self.trials)

    def by_reference(self) -> dict[Lines, list[Row]]:
        """Rows without one reference for all their seeds are under ()."""
        groups: dict[Lines, list[Row]] = {}
        for row in self.rows:
            references = {trial.reference for trial in row.trials}
            groups.setdefault(references.pop() if len(references) == 1 else (), []).append(row)
        return groups


def spread(values: Iterable[float]) -> Spread | None:
    if not (values := list(values)):
        return None
    mean = sum(values) / len(values)
    deviation = math.hypot(*(value - mean for value in values)) / math.sqrt(len(values) - 1 or 1)
    return Spread(mean, deviation if len(values) > 1 else None)


def scoreboards(study: Study, where: Conditions) -> list[Scoreboard]:
    """Texts that cannot be read are left out, with the cause among the study's notes."""
    rows: dict[str, dict[tuple[str, ...], Row]] = {}
    for member in study.members:
        for output in member.results.outputs if member.results else ():
            if where.hold_for(attributes(study, member, output)):
                labels = member.labels | {_series_axis(member): output.series}
                key = tuple(labels.values())
                row = rows.setdefault(output.dataset, {}).setdefault(key, Row(labels, []))
                row.trials.append(_trial(member, output, study.notes))
    return [Scoreboard(dataset, list(each.values())) for dataset, each in rows.items()]


def _series_axis(member: Member) -> str:
    return f"{SERIES} of the runner" if SERIES in member.labels else SERIES


def _trial(member: Member, output: Output, notes: list[str]) -> Trial:
    def read(name: str | None, count: int | None = None) -> Lines:
        if name is None or count == 0:
            return ()
        try:
            lines = tuple(read_lines(confined(path := member.folder / name, member.home)))
        except (UserError, OSError) as error:
            notes.append(str(error))
            return ()
        if count not in (None, len(lines)):
            notes.append(f"{path}: has {len(lines):,} lines, but {output.series} has {count:,}.")
            return ()
        return lines

    translations = read(output.translations)
    source, reference = (read(n, len(translations)) for n in (output.source, output.reference))
    return Trial(member, output, translations, source, reference)
