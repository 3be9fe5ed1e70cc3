"""Finding the middle of the region of weights that score well.

BLEU falls gently for output that is too short, and steeply for output that is too long, so the
best weights for one set of sentences stand at the edge of a cliff. This tuner averages BLEU over
slightly shorter and longer references, and then averages all weights by how well they score.

Decoding is slow, so each round decodes once and adds its hypotheses to a pool. Thousands of weights
are then tried on the pool alone.

Axes: B sentences, N hypotheses, F features, W sets of weights.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from nmexp.search.beam import BeamSearch
from nmexp.search.references import References
from nmexp.search.tuners import Example, PlateauSearch

Array = NDArray[np.float64]

TOLERANCE = 0.2  # On 1,000 sentences, weights this much worse in BLEU count 1/e as much.
LEASH = 3  # how far weights stray from their usual values with no gain, in units of their scale
DRAWS, REFINEMENTS = 256, 5
SCORES_AT_ONCE = 4_000_000


class Pool:
    """Every hypothesis that any round has found."""

    def __init__(self, references: References, sentences: int, features: int) -> None:
        self._references, self._features = references, features
        self._found: list[dict[tuple[int, ...], Array]] = [{} for _ in range(sentences)]

    def add(self, search: BeamSearch, examples: Sequence[Example], weights: Array) -> None:
        """Search each sentence with its own row of `weights` [B, F]."""
        for found, example, own in zip(self._found, examples, weights, strict=True):
            for each in search.search(example.frames, own.tolist(), search.beam_size):
                values = np.array([each.score - own @ each.features, *each.features])
                if each.tokens not in found or found[each.tokens][0] < values[0]:
                    found[each.tokens] = values
        self._tokens = [list(found) for found in self._found]
        shape = len(self._found), max(map(len, self._found))
        # [B, N, 1 + F]: the CTC term, and then the features.
        self._values = np.full((*shape, 1 + self._features), np.nan, np.float32)
        for row, found in zip(self._values, self._found, strict=True):
            row[: len(found)] = list(found.values())
        self._statistics = np.full((*shape, len(self._references.statistics(0, ()))), -1, np.int32)

    def scales(self) -> Array:
        """Return, for each feature, the weight at which it counts as much as the CTC term."""
        differences = np.nan_to_num(self._values - self._values[:, :1]).reshape(
            -1, 1 + self._features
        )
        # Counting zeros would give a huge weight to a feature that seldom differs.
        squares = np.square(differences).sum(0) / np.maximum(np.count_nonzero(differences, 0), 1)
        sizes = np.sqrt(np.where(squares > 0, squares, 1.0))
        return sizes[0] / sizes[1:]

    def totals(self, weights: Array) -> Array:
        """Sum the BLEU statistics of the hypotheses that each row of `weights` [W, F] prefers."""
        values = np.nan_to_num(self._values)
        values[:, :, 0] = np.nan_to_num(self._values[:, :, 0], nan=-1e30)
        with_ctc = np.column_stack([np.ones(len(weights)), weights]).astype(np.float32)
        step = max(1, SCORES_AT_ONCE // (len(weights) * values.shape[1]))
        parts = (values[at : at + step].transpose(0, 2, 1) for at in range(0, len(values), step))
        best = np.concatenate([(with_ctc @ part).argmax(2) for part in parts])  # [B, W]
        rows = np.arange(len(best))[:, None]
        is_needed = np.zeros(values.shape[:2], bool)
        is_needed[rows, best] = True
        for row, column in np.argwhere(is_needed & (self._statistics[:, :, 0] < 0)).tolist():
            self._statistics[row, column] = self._references.statistics(
                row, self._tokens[row][column]
            )
        return self._statistics[rows, best].sum(0, float)


def robust_bleu(totals: Array, spread: float) -> Array:
    """Return the mean BLEU [W] over references that are up to `spread` shorter or longer."""
    matches, counts = np.split(totals[:, 2:], 2, axis=1)
    precision = np.log(np.maximum(matches, 0.5) / np.maximum(counts, 1)).mean(1)
    wanted = totals[:, 1:2] * np.linspace(1 - spread, 1 + spread, 9)
    brevity = np.exp(np.minimum(1 - wanted / np.maximum(totals[:, :1], 1), 0)).mean(1)
    return 100 * np.exp(precision) * brevity


def middle(
    settings: PlateauSearch, search: BeamSearch, examples: Sequence[Example], references: References
) -> list[float]:
    random, size = np.random.default_rng(settings.seed), (len(examples), len(search.features))
    frames = np.mean([max(len(each.frames.blank), 1) for each in examples])
    usual = np.array([feature.usual_weight for feature in search.features], float)
    weights = usual = usual / (frames if search.divide_by_frames else 1)
    tolerance = TOLERANCE * (1000 / len(examples)) ** 0.5
    pool, reach = Pool(references, *size), np.zeros(size[1])

    def merit(tried: Array) -> Array:
        # Without the second term, a weight that BLEU does not care about would drift for ever.
        distance = np.square((tried - usual) / (LEASH * reach)).sum(1)
        return robust_bleu(pool.totals(tried), settings.length_spread) / tolerance - distance / 2

    for number in range(settings.rounds):
        # Sentences are searched with different weights, so the pool shows what lies around these.
        pool.add(search, examples, weights + random.standard_normal(size) * reach / (2 + number))
        reach = pool.scales() if number < 2 else reach
        weights = _weighted_mean(merit, weights, reach, random)
    return weights.tolist()


def _weighted_mean(
    merit: Callable[[Array], Array], start: Array, reach: Array, random: np.random.Generator
) -> Array:
    """Average the weights within about `reach` of `start`, each by the exponential of its merit.

    This is importance sampling, in which each set of draws is aimed by the one before.
    """
    mean: Array = np.zeros(len(start))  # in units of `reach`
    shape: NDArray[np.floating] = np.eye(len(start))
    for _ in range(REFINEMENTS):
        half = random.standard_normal((DRAWS // 2, len(start)))
        points = mean + (normal := np.concatenate([half, -half])) @ shape.T
        scores = merit(start + points * reach) + (np.square(normal) - np.square(points)).sum(1) / 2
        shares = _shares(scores)
        mean = shares @ points
        covariance = (points - mean).T * shares @ (points - mean)
        shape = np.linalg.cholesky(1.5 * covariance + 1e-6 * np.eye(len(start)))
    return start + mean * reach


def _shares(scores: Array) -> Array:
    """Return a softmax, flattened until no few draws decide alone."""
    while True:
        shares = np.exp(scores - scores.max())
        shares /= shares.sum()
        if 1 / np.square(shares).sum() >= len(scores) / 16:
            return shares
        scores = scores * 0.7
