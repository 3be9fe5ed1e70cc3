"""Writing DIR/experiment.ini."""

import math
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from jinja2 import StrictUndefined, Template

from nmexp.config.values import render
from nmexp.errors import UserError
from nmexp.files import why_unwritable, write_lines
from nmexp.scaffold.corpus import Measures, split_corpus

BYTES_PER_TOKEN = 4
FEWEST_STEPS = 300


class Size(NamedTuple):
    below_pairs: float
    pieces: int
    width: int
    depth: int
    heads: int
    keep: float
    batch_tokens: int
    epochs: int
    rate: float


SIZES = [
    Size(5_000, 1000, 64, 2, 4, 0.9, 800, 40, 5e-3),
    Size(100_000, 4000, 128, 3, 4, 0.9, 1000, 12, 3e-3),
    Size(2_000_000, 16000, 256, 4, 4, 0.9, 4000, 12, 1.5e-3),
    Size(math.inf, 32000, 512, 6, 8, 0.9, 8000, 10, 7e-4),
]


def write_experiment(folder: Path, corpus: tuple[Path, Path] | None) -> Path:
    """Its paths are absolute, so that it trains from any working directory."""
    ini, data = folder / "experiment.ini", folder.absolute() / "data"
    for path in (ini, data, folder / "run"):
        if path.exists() or path.is_symlink():
            raise UserError(f"{path} exists already. Choose another folder.")
    if cause := why_unwritable(ini):
        raise UserError(f"{ini} cannot be written: {cause}")
    paths = {"data": render(str(data)), "out": render(str(data.with_name("run")))}
    if corpus is None:
        lines = (files(__package__) / "demo.ini").read_text("utf-8").splitlines()
        own = {
            'data="data/demo"': f"data={paths['data']}",
            'out="runs/demo"': f"out={paths['out']}",
        }
        write_lines(ini, (own.get(line, line) for line in lines))
    else:
        template = (files(__package__) / "experiment.jinja").read_text("utf-8")
        settings = paths | _settings(split_corpus(*corpus, data))
        write_lines(ini, [Template(template, undefined=StrictUndefined).render(settings)])
    return ini


def _settings(corpus: Measures) -> dict[str, object]:
    size = next(each for each in SIZES if corpus.pairs < each.below_pairs)
    tokens = corpus.pairs * corpus.source_bytes / BYTES_PER_TOKEN
    steps = max(round(size.epochs * tokens / size.batch_tokens / 100) * 100, FEWEST_STEPS)
    return {
        "corpus": corpus,
        "size": size,
        "pieces": max(size.pieces, 2 * corpus.characters),
        "steps": steps,
        "factor": min(max(math.ceil(1.5 * corpus.long_ratio), 2), 8),
    }
