"""Neural Monkey's `--grid`: each task of an array takes its own lines of one dataset."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import islice
from pathlib import Path

from nmexp.compression import SUFFIXES
from nmexp.data.dataset import Dataset
from nmexp.data.derived import DerivedFiles
from nmexp.errors import UserError
from nmexp.files import is_device


def lines_of_this_task() -> range:
    """Counted from 0. A task's number is that of its first line, counted from 1."""
    try:
        if "SLURM_ARRAY_TASK_ID" in os.environ:
            first, step = (int(os.environ[f"SLURM_ARRAY_TASK_{key}"]) for key in ("ID", "STEP"))
            last = first + step - 1
        else:
            first, step, last = (
                int(os.environ[f"SGE_TASK_{key}"]) for key in ("ID", "STEPSIZE", "LAST")
            )
    except (KeyError, ValueError):
        first = step = last = 0
    if not (1 <= first <= last and step >= 1):
        raise UserError(
            "--grid needs an array job whose tasks are line numbers, from 1. Submit it with "
            "qsub -t 1-LINES:STEP or sbatch --array=1-LINES:STEP."
        )
    return range(first - 1, min(first - 1 + step, last))


def with_offset(path: Path, lines: range) -> Path:
    """Names that sort in the order of the lines. A .gz stays last, so that it still compresses."""
    if is_device(path):
        return path
    suffix = path.suffix if path.suffix in SUFFIXES else ""
    return path.with_name(f"{path.name.removesuffix(suffix)}.{lines.start:010}{suffix}")


@dataclass(kw_only=True, eq=False)
class DatasetSlice(Dataset):
    kept: range

    @classmethod
    def of(cls, datasets: Sequence[Dataset], lines: range) -> "DatasetSlice":
        if len(datasets) != 1:
            raise UserError(f"--grid takes one of test_datasets, not {len(datasets)}. List one.")
        settings = {f.name: getattr(datasets[0], f.name) for f in fields(Dataset) if f.init}
        return cls(kept=lines, **settings)

    @property
    def output_paths(self) -> list[tuple[str, Path]]:
        return [(series, with_offset(path, self.kept)) for series, path in super().output_paths]

    def read(self, derived: DerivedFiles | None = None) -> dict[str, list[str]]:
        self.count_lines()  # Files of unequal length would go unnoticed in all slices but one.
        given = {
            series: list(islice(self.lines(series), self.kept.start, self.kept.stop))
            for series in self.texts
        }
        return self.derive(given, self.series, derived)
