"""What one section of a report is about: a sweep's cells, or some runs."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from nmexp.records import Results

SERIES, RUN, SWEEP = "series", "run", "sweep"
SEED_SETTING = "main.random_seed"
ABSENT = "–"

Labels = dict[str, str]
Curves = dict[str, dict[int, float]]


@dataclass(kw_only=True, eq=False)
class Member:
    """A run, or a cell of a sweep."""

    name: str
    folder: Path
    home: Path  # Its files may lie anywhere in this folder.
    labels: Labels = field(default_factory=dict)  # Members with equal labels differ in the seed.
    seed: str = ""
    study: str = ""  # its own, once several are joined
    results: Results | None = None
    failure: str | None = None
    model: Path | None = None
    curves: Curves = field(default_factory=dict)

    @property
    def is_run(self) -> bool:
        return self.folder == self.home

    @property
    def settings(self) -> dict[str, str]:
        """Without the seed, and what only names the run or its files."""
        if self.results is None:
            return {}
        left_out = {SEED_SETTING, *self.results.incidental}
        return {key: value for key, value in self.results.settings.items() if key not in left_out}


@dataclass(kw_only=True)
class Study:
    name: str
    title: str
    members: list[Member]
    notes: list[str] = field(default_factory=list)


def joined(studies: Sequence[Study], name: str) -> Study:
    """The sweep's name is an axis where the others do not tell the rows apart."""
    axes = dict.fromkeys(axis for study in studies for m in study.members for axis in m.labels)
    homes: dict[tuple[str, ...], set[str]] = {}
    for study in studies:
        for member in study.members:
            member.labels = {axis: member.labels.get(axis, ABSENT) for axis in axes}
            homes.setdefault(tuple(member.labels.values()), set()).add(study.name)
    rows_collide = any(len(names) > 1 for names in homes.values())
    for study in studies:
        for member in study.members:
            member.study = study.name
            if rows_collide:
                member.labels = {SWEEP: study.name} | member.labels
    members = [member for study in studies for member in study.members]
    notes = [note for study in studies for note in study.notes]
    return Study(name=name, title=name, members=members, notes=notes)


def differing(mappings: Sequence[Mapping[str, str]]) -> list[str]:
    """The keys whose values are not the same in all."""
    keys = dict.fromkeys(key for mapping in mappings for key in mapping)
    return [key for key in keys if len({mapping.get(key) for mapping in mappings}) > 1]


def name_of(labels: Labels, axes: Iterable[str]) -> str:
    """A label such as "5" or "yes" says nothing without its axis."""
    vague = re.compile(r"[\W\d].*|yes|no|on|off|true|false|none|", re.IGNORECASE | re.DOTALL)
    named = [(axis, labels[axis]) for axis in axes if axis in labels]
    return ", ".join(
        f"{axis}={label}" if vague.fullmatch(label) and axis not in (SERIES, RUN, SWEEP) else label
        for axis, label in named
    )
