"""A word's likeliest translation, from the sentences in which two words occur together."""

import logging
from collections import defaultdict
from collections.abc import Iterable
from itertools import count

import numpy as np
from rapidfuzz.distance import Indel

from nmexp.data.vocabulary import split_words

MAX_WORD_PAIRS = 30_000_000

log = logging.getLogger("nmexp")


def likeliest_translations(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    """By Dice's coefficient. Of equals, the one spelt most like the word wins, as names are."""
    numbers: list[dict[str, int]] = [defaultdict(count().__next__) for _ in range(2)]
    sides: list[list[np.ndarray]] = [[], []]
    met, total = [], 0
    for line, pair in enumerate(pairs, 1):
        for side, known, text in zip(sides, numbers, pair, strict=True):
            side.append(np.array([known[w] for w in dict.fromkeys(split_words(text))], np.int64))
        if (total := total + len(sides[0][-1]) * len(sides[1][-1])) > MAX_WORD_PAIRS:
            log.info("The dictionary is made from the first %s lines.", f"{line - 1:,}")
            break
        met.append(((sides[0][-1] << 32)[:, None] | sides[1][-1]).ravel())
    if not any(map(len, met)):
        return {}
    codes, together = np.unique(np.concatenate(met), return_counts=True)
    sources, targets = codes >> 32, codes & 0xFFFFFFFF
    source_counts, target_counts = (np.bincount(np.concatenate(side)) for side in sides)
    dice = together / (source_counts[sources] + target_counts[targets])
    highest = np.zeros(len(source_counts))
    np.maximum.at(highest, sources, dice)

    source_words, target_words = map(list, numbers)
    equals = defaultdict(list)
    for at in np.flatnonzero(dice == highest[sources]):
        equals[source_words[sources[at]]].append(target_words[targets[at]])
    return {
        word: max(choices, key=lambda choice: Indel.normalized_similarity(word, choice))
        for word, choices in equals.items()
    }
