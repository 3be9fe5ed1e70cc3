"""How often a slip between the sides of a corpus is found, and an aligned corpus is accused."""

import argparse
import random
from collections.abc import Iterator
from itertools import combinations, product
from pathlib import Path

import numpy as np

from nmexp.data.parallel import ParallelTexts
from nmexp.data.slips import Slip, survey
from nmexp.files import read_lines

Sides = tuple[list[str], list[str]]

WINDOW, TRIALS = 2000, 4
OFFSETS = (-3, -2, -1, 1, 2, 3)
# Each gives the rows that slip in a corpus of n lines.
KINDS = {
    "From anywhere to the end": lambda n, draws: (draws.randrange(n - 30), n),
    "From line 1 to 10 on": lambda n, draws: (draws.randrange(10), n),
    "The first 10 lines": lambda n, draws: (0, 10),
    "The last 30 lines": lambda n, draws: (n - 30, n),
    "The last 10 lines": lambda n, draws: (n - 10, n),
    "100 lines anywhere": lambda n, draws: (start := draws.randrange(n - 100), start + 100),
    "30 lines anywhere": lambda n, draws: (start := draws.randrange(n - 30), start + 30),
    "15 lines anywhere": lambda n, draws: (start := draws.randrange(n - 15), start + 15),
}


def corpora(data: Path) -> Iterator[tuple[str, Sides]]:
    """Yield every pair of files that translate each other."""
    groups: dict[Path, list[Path]] = {}
    for path in sorted(data.glob("*/*.??.gz")):
        name = "wmt22" if "wmt22" in path.parent.name else path.name.partition(".")[0]
        if name != "mono" and (name != "wmt22" or not path.name.startswith("system")):
            groups.setdefault(path.parent / name, []).append(path)
    for paths in groups.values():
        for pair in combinations(paths, 2):
            yield (
                " ".join(p.stem for p in pair),
                (list(read_lines(pair[0])), list(read_lines(pair[1]))),
            )
    for path in sorted(data.glob("tatoeba/*.tsv.gz")):
        rows = [line.split("\t") for line in read_lines(path)]
        yield path.stem, ([row[0] for row in rows], [row[1] for row in rows])


def slips_of(source: list[str], target: list[str]) -> list[Slip]:
    return survey(ParallelTexts([]), blocks=[[source, target]]).slips


def slipped(lines: list[str], start: int, stop: int, offset: int) -> list[str]:
    """The lines that are pushed out at one end of the stretch fill the gap at the other."""
    stretch = lines[start:stop]
    return lines[:start] + stretch[-offset:] + stretch[:-offset] + lines[stop:]


def accusations(sides: Sides) -> list[bool]:
    """Try each direction, whole and in windows, as given and sorted by either side's length."""
    pairs, found = list(zip(*sides, strict=True)), []
    keys = (lambda pair: 0, lambda pair: len(pair[0]), lambda pair: (len(pair[1]), pair[1]))
    for key, step, size in product(keys, (1, -1), (len(pairs), WINDOW, 200)):
        source, target = map(list, zip(*sorted(pairs, key=key), strict=True))
        for at in range(0, len(pairs) - size + 1, max(size, 1000)):
            found.append(bool(slips_of(*[source[at : at + size], target[at : at + size]][::step])))
    return found


def errors(sides: Sides, kind: str, draws: random.Random) -> Iterator[float]:
    """Yield how far from its start each slip is reported, or infinity if it is missed."""
    for offset, trial in product(OFFSETS, range(TRIALS)):
        size = WINDOW if trial else len(sides[0])
        at = draws.randrange(len(sides[0]) - size + 1)
        source, target = (side[at : at + size] for side in sides[:: draws.choice([1, -1])])
        start, stop = KINDS[kind](size, draws)
        found = slips_of(source, slipped(target, start, stop, offset))
        yield abs(found[0].start - start) if found else np.inf


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with multi30k/, news/ and tatoeba/")
    named, draws = dict(corpora(parser.parse_args().data)), random.Random(0)
    accused = {name: accusations(sides) for name, sides in named.items()}
    counts = {name: sum(each) for name, each in accused.items() if any(each)}
    trials = sum(map(len, accused.values()))
    print(f"Accused: {sum(counts.values())} of {trials:,} aligned texts", counts or "")
    print("\n| Slip | Found | Start within 5 lines | Missed in |\n|---|---|---|---|")
    for kind in KINDS:
        large = {name: sides for name, sides in named.items() if len(sides[0]) >= WINDOW}
        by_corpus = {name: list(errors(sides, kind, draws)) for name, sides in large.items()}
        missed = [
            f"{name} ({each.count(np.inf)})" for name, each in by_corpus.items() if np.inf in each
        ]
        found = np.concatenate(list(by_corpus.values()))
        cells = f"{np.isfinite(found).sum()} of {len(found)}", (found <= 5).sum(), ", ".join(missed)
        print("|", " | ".join(map(str, [kind, *cells])), "|", flush=True)


if __name__ == "__main__":
    main()
