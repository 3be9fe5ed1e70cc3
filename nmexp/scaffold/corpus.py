"""Measuring a parallel corpus, and splitting it into training, validation and test sets."""

import zlib
from array import array
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nmexp.data.dataset import Dataset
from nmexp.data.text import Reader
from nmexp.errors import UserError
from nmexp.files import SAVE_AS_UTF8, read_lines, writing_text

SPLITS, SIDES = ("train", "val", "test"), ("source", "target")
FEWEST_SENTENCES, MOST_HELD_OUT = 40, 2000


class _Utf8Reader(Reader):
    remedy = SAVE_AS_UTF8


@dataclass(frozen=True)
class Measures:
    pairs: int  # for training
    held_out: int  # for validation, and as many for testing
    source_bytes: float  # in the mean
    long_ratio: float  # of a target's bytes to its source's, which one in twenty exceeds
    characters: int  # distinct ones


def split_corpus(source: Path, target: Path, folder: Path) -> Measures:
    """Copies of a source sentence stay together, so that no test sentence is trained on."""

    def pairs() -> Iterator[tuple[int, tuple[str, str]]]:
        for pair in zip(read_lines(source), read_lines(target), strict=True):
            if all(map(str.strip, pair)):
                yield zlib.crc32(" ".join(pair[0].casefold().split()).encode()), pair

    texts = [(str(path), _Utf8Reader()) for path in (source, target)]
    Dataset(name="corpus", series=SIDES, data=texts).count_lines()
    keys = np.unique(array("I", (key for key, _ in pairs())))
    if len(keys) < FEWEST_SENTENCES:
        raise UserError(
            f"{source} has {len(keys)} different sentences with a translation in {target}, and at "
            f"least {FEWEST_SENTENCES} are needed. Give one sentence on each line."
        )
    held_out = min(len(keys) // 20, MOST_HELD_OUT)
    held = dict(zip(keys[: 2 * held_out].tolist(), SPLITS[1:] * held_out, strict=True))
    unwritten, characters, sizes = set(held), set[str](), array("f")
    with ExitStack() as stack:
        files = {
            split: [
                stack.enter_context(writing_text(folder / f"{split}.{s}", "utf-8")) for s in SIDES
            ]
            for split in SPLITS
        }
        for key, pair in pairs():
            if key not in held:
                characters.update(*pair)
                sizes.extend(len(line.encode()) for line in pair)
            elif key in unwritten:
                unwritten.remove(key)
            else:
                continue
            for file, line in zip(files[held.get(key, "train")], pair, strict=True):
                file.write(f"{line}\n")
    sources, targets = np.reshape(sizes, (-1, 2)).T
    ratio = float(np.quantile(targets / sources, 0.95))
    return Measures(len(sources), held_out, float(sources.mean()), ratio, len(characters))
