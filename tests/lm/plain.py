"""Kneser-Ney smoothing from its definition, and an ARPA reader, on dictionaries of tuples."""

from collections import Counter, defaultdict
from math import log10

from nmexp.files import read_lines


def read_arpa(path):
    """Each n-gram's log-probability and back-off."""
    entries = (line.split("\t") + ["0"] for line in read_lines(path) if "\t" in line)
    return {tuple(entry[1].split(" ")): (float(entry[0]), float(entry[2])) for entry in entries}


def kneser_ney(sentences, thresholds):
    """What `read_arpa` should find for a model with one pruning threshold per order."""
    order = len(thresholds)
    seen = Counter(
        tuple(padded[start : start + n])
        for padded in (["<s>", *sentence, "</s>"] for sentence in sentences)
        for n in range(1, order + 1)
        for start in range(len(padded) - n + 1)
    )
    del seen["<s>",]
    predecessors = Counter(ngram[1:] for ngram in seen)
    counts = {g: seen[g] if len(g) == order or g[0] == "<s>" else predecessors[g] for g in seen}
    kept = {g for g in seen if seen[g] > thresholds[len(g) - 1]} | {("</s>",), ("<unk>",)}
    discounts = {
        n: _discounts(Counter(count for g, count in counts.items() if len(g) == n))
        for n in range(1, order + 1)
    }
    discounted = {g: c - discounts[len(g)][min(c, 3) - 1] for g, c in counts.items() if g in kept}
    total, used = Counter(), defaultdict(float)
    for ngram, count in counts.items():
        total[ngram[:-1]] += count
        used[ngram[:-1]] += discounted.get(ngram, 0)

    def backoff(context):
        return 1 - used[context] / total[context] if total[context] else 1

    def probability(ngram):
        if not ngram:
            return 1 / sum(len(g) == 1 for g in kept)
        own = discounted.get(ngram, 0) / total[ngram[:-1]]
        return own + backoff(ngram[:-1]) * probability(ngram[1:])

    model = {g: (log10(probability(g)), log10(backoff(g))) for g in kept}
    return model | {("<s>",): (0, log10(backoff(("<s>",))))}


def _discounts(having):
    if having[1] and having[2] and having[3]:
        y = having[1] / (having[1] + 2 * having[2])
        found = [k - (k + 1) * y * having[k + 1] / having[k] for k in (1, 2, 3)]
        if min(found) > 1e-6:
            return found
    return [0.5, 1, 1.5]
