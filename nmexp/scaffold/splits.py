"""Training, validation and test sets that share no sentence on either side."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nmexp.data.parallel import Block, ParallelTexts
from nmexp.data.slips import REMEDY, survey
from nmexp.data.text import Text
from nmexp.errors import UserError
from nmexp.files import writing_text
from nmexp.scaffold.cleaning import CleanedCorpus, Facts, Fate, keys_of
from nmexp.scaffold.scratch import Hashes

NAMES = {Fate.TRAIN: "train", Fate.VALIDATION: "val", Fate.TEST: "test"}
SIDES, MONOLINGUAL = ("source", "target"), "mono.target"
FEWEST_SENTENCES, MOST_HELD_OUT, HELD_OUT_SHARE = 40, 2000, 20
DRAWN_AT_ONCE = 20_000


class OwnSet(NamedTuple):
    """A validation or test set that the user gave."""

    lines: Block
    keys: Hashes
    overlap: int = 0  # how many of its pairs were dropped

    @classmethod
    def read(cls, texts: ParallelTexts, *, check_slips: bool) -> "OwnSet":
        """Every pair stays, so that scores on a published set can be compared."""
        if check_slips and (slips := survey(texts).slips):
            raise UserError(f"{slips[0].described(texts)} {REMEDY}")
        lines = texts.read()
        keys = Facts.of(lines).keys
        if not keys.all(axis=0).any():
            raise UserError(f"{texts.texts[0]} has no sentence with a translation. Give some.")
        count = np.flatnonzero(keys.any(axis=0))[-1] + 1
        return cls([side[:count] for side in lines], keys[:, :count])

    def without(self, other: "OwnSet") -> "OwnSet":
        kept = ~np.logical_or(*_are_among(self.keys, _sorted([other.keys])))
        if not kept.any():
            raise UserError("The test set holds every validation pair. Give another --validation.")
        lines = [list(compress(side, kept)) for side in self.lines]
        return OwnSet(lines, self.keys[:, kept], int((~kept).sum()))


class Monolingual(NamedTuple):
    lines: int
    blanks: int
    overlap: int


def hold_out(corpus: CleanedCorpus, own: Mapping[Fate, OwnSet]) -> Hashes | None:
    """Draw the sets that the user did not give, and drop the pairs that overlap any set.

    Return the sorted keys of the sentences that are held out, or None if the corpus is too small.
    """
    held = _sorted(each.keys for each in own.values())
    _drop_overlap(corpus, held)
    if (sentences := corpus.distinct_sentences()) < FEWEST_SENTENCES:
        return None
    missing = [each for each in (Fate.TEST, Fate.VALIDATION) if each not in own]
    drawn = _sorted([_draw(corpus, missing, min(sentences // HELD_OUT_SHARE, MOST_HELD_OUT))])
    _drop_overlap(corpus, drawn)
    return _sorted([held, drawn])


def _draw(corpus: CleanedCorpus, splits: Sequence[Fate], size: int) -> Hashes:
    """The draw ignores which side is the source, so both directions get the same sets."""
    draws = np.random.default_rng(0)
    share = DRAWN_AT_ONCE / corpus.count(Fate.TRAIN)
    candidates = np.hstack(
        [
            np.vstack([rows, facts.keys])[
                :, (draws.random(len(rows)) < share) & (fates == Fate.TRAIN)
            ]
            for facts, fates, rows in corpus.facts()
        ]
    )
    taken: set[int] = set()
    wanted = list(splits) * size
    for row, *keys in draws.permutation(candidates.T).tolist():
        if wanted and taken.isdisjoint(keys):
            corpus.fates[row] = wanted.pop()
            taken.update(keys)
    return np.fromiter(taken, np.int64)


def _drop_overlap(corpus: CleanedCorpus, held: Hashes) -> None:
    for facts, fates, _ in corpus.facts() if len(held) else ():
        fates[_are_among(facts.keys, held).any(axis=0) & (fates == Fate.TRAIN)] = Fate.OVERLAP


def _sorted(keys: Iterable[Hashes]) -> Hashes:
    """Blank lines have the key 0, and overlap nothing."""
    return np.setdiff1d(np.concatenate([np.zeros(1, np.int64), *map(np.ravel, keys)]), [0])


def _are_among(keys: Hashes, ordered: Hashes) -> np.ndarray:
    return ordered.take(ordered.searchsorted(keys), mode="clip") == keys


def write_splits(corpus: CleanedCorpus, own: Mapping[Fate, OwnSet], folder: Path) -> None:
    with ExitStack() as stack:
        files = {
            split: [
                stack.enter_context(writing_text(folder / f"{name}.{s}", "utf-8")) for s in SIDES
            ]
            for split, name in NAMES.items()
        }
        for split, given in own.items():
            for file, lines in zip(files[split], given.lines, strict=True):
                file.write(_joined(lines))
        for block, fates in corpus.blocks():
            for split, sides in files.items():
                if (chosen := fates == split).any():
                    for file, lines in zip(sides, block, strict=True):
                        file.write(_joined(compress(lines, chosen.tolist())))


def write_monolingual(texts: Sequence[Text], held: Hashes, folder: Path) -> Monolingual:
    counts = np.zeros(3, int)
    with writing_text(folder / MONOLINGUAL, "utf-8") as file:
        for text in texts:
            for (lines,) in ParallelTexts([text]).blocks():
                keys = keys_of(list(map(str.strip, lines)))
                blank, overlap = keys == 0, _are_among(keys, held)
                kept = ~(blank | overlap)
                file.write(_joined(compress(lines, kept.tolist())))
                counts += kept.sum(), blank.sum(), overlap.sum()
    return Monolingual(*counts.tolist())


def _joined(lines: Iterable[str]) -> str:
    return "\n".join([*lines, ""])
