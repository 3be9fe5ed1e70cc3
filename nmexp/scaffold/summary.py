"""What `nmexp init` tells the user that it found, dropped and wrote."""

from collections.abc import Iterator, Mapping
from itertools import compress

from nmexp.scaffold.cleaning import CleanedCorpus, Fate
from nmexp.scaffold.splits import SIDES, Monolingual, OwnSet

MOST_SLIPS_LISTED = 10
DROPPED = {
    Fate.BLANKS: "with a blank side",
    Fate.SLIPS: "where the sides slip apart",
    Fate.COPIES: "whose target is a copy of the source",
    Fate.RATIOS: "with an absurd length ratio",
    Fate.DUPLICATES: "duplicates",
    Fate.OVERLAP: "that overlap the validation or test set",
}


def of_corpus(corpus: CleanedCorpus, description: str) -> Iterator[str]:
    yield f"Read {len(corpus.fates):,} pairs from {description}."
    for block, fates in corpus.blocks():
        if pair := next(compress(zip(*block, strict=True), fates == Fate.TRAIN), None):
            yield from (f"  {n}  {_shortened(s)}" for n, s in zip(SIDES, pair, strict=True))
            break
    yield "Dropped:"
    for fate, words in DROPPED.items():
        first = ""
        if count := corpus.count(fate):
            first = f", first at {corpus.texts.place(0, int((corpus.fates == fate).argmax()))}"
        yield f"{count:>11,} {words}{first}"
    yield from (slip.described(corpus.texts) for slip in corpus.slips[:MOST_SLIPS_LISTED])
    if (more := len(corpus.slips) - MOST_SLIPS_LISTED) > 0:
        yield f"They slip apart in {more:,} more places."


def of_splits(corpus: CleanedCorpus, own: Mapping[Fate, OwnSet]) -> Iterator[str]:
    yield "Kept:"
    yield f"{corpus.count(Fate.TRAIN):>11,} training pairs"
    for split in (Fate.VALIDATION, Fate.TEST):
        count, origin = corpus.count(split), "held out from the corpus"
        if given := own.get(split):
            count, origin = len(given.lines[0]), "as given"
            origin += f" but for {given.overlap:,} that overlap the test set" * bool(given.overlap)
        yield f"{count:>11,} {split.name.lower()} pairs, {origin}"


def of_monolingual(counts: Monolingual) -> str:
    return (
        f"{counts.lines:>11,} monolingual lines, without {counts.blanks:,} blank ones and "
        f"{counts.overlap:,} {DROPPED[Fate.OVERLAP]}"
    )


def _shortened(line: str, width: int = 88) -> str:
    return line if len(line) <= width else f"{line[: width - 3]}..."
