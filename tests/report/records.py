"""Made-up runs and sweeps."""

import random
from itertools import product

from sacrebleu import corpus_bleu

from nmexp.files import write_lines
from nmexp.records import Cell, Inspected, Output, Results, Sweep, add_to_curves

WORDS = [f"{first}{last}" for first in "bdfgklmnprst" for last in ("an", "el", "ix", "or", "um")]


def sentences(seed, count=40):
    choices = random.Random(seed)
    return [" ".join(choices.choices(WORDS, k=choices.randint(4, 12))) for _ in range(count)]


SOURCE, REFERENCE = sentences("source"), sentences("reference")


def noisy(lines, share, seed=0):
    """About `share` of the words are replaced."""
    choices = random.Random(f"{share} {seed}")
    return [
        " ".join(choices.choice(WORDS) if choices.random() < share else w for w in line.split())
        for line in lines
    ]


def output(folder, translations, series="greedy", reference=REFERENCE, source=SOURCE, **fields):
    texts = {"translations": translations, "source": source, "reference": reference}
    names = {key: f"{key}-{len(list(folder.glob('*.txt')))}.txt" for key in texts}
    for key, lines in texts.items():
        write_lines(folder / names[key], lines)
    inspected = [
        Inspected(
            line=line,
            milliseconds=2.0 * line,
            source_tokens=source[line - 1].split(),
            features={"ctc": -1.5, "lm": -4.0},
            frames=[each for word in source[line - 1].split() for each in (word, word, "")],
        )
        for line in (1, 2)
    ]
    usual = {
        "dataset": "test",
        "scores": {"BLEU": corpus_bleu(translations, [reference]).score},
        "lower_is_better": [],
        "batched_milliseconds": None,
        "weights": {"ctc": 1.0, "lm": 0.5},
        "inspected": inspected,
    }
    return Output(series=series, **names | usual | fields)


def train(folder, steps=3):
    folder.mkdir(parents=True, exist_ok=True)
    for step in range(1, steps + 1):
        add_to_curves(folder, 100 * step, {"train/loss": 9 / step, "val/BLEU": 5.0 * step})


def run(folder, share=0.3, seed=1, settings=None, **fields):
    train(folder)
    own = {"main.random_seed": str(seed), "main.output": str(folder), "main.name": folder.name}
    outputs = [output(folder, noisy(REFERENCE, share, seed), **fields)]
    settings, incidental = own | (settings or {}), ["main.output", "main.name"]
    results = Results(name=folder.name, settings=settings, outputs=outputs, incidental=incidental)
    results.write(folder)


def sweep(folder, axes, outputs, models="models", name="A sweep"):
    """`outputs` takes a cell's folder and labels; for None, the cell is unfinished."""
    cells = []
    for number, values in enumerate(product(*axes.values())):
        labels = dict(zip(axes, values, strict=True))
        cell = Cell(
            name=", ".join(values),
            labels=labels,
            folder=f"cells/{number}",
            model=f"{models}/{list(axes.values())[0].index(values[0])}-{labels.get('seed', '')}",
            identity=str(number),
        )
        cells.append(cell)
        (folder / cell.folder).mkdir(parents=True)
        train(folder / cell.model)
        if made := outputs(folder / cell.folder, labels):
            settings = {f"part.{axis}": label for axis, label in labels.items() if axis != "seed"}
            results = Results(name=name, settings=settings, outputs=made, identity=cell.identity)
            results.write(folder / cell.folder)
    Sweep(name=name, axes=axes, cells=cells).write(folder)
