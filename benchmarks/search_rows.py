"""Beam search alone, on one core: from whole real distributions and a 5-gram to tokens."""

import json
import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby, islice
from pathlib import Path

from benchmarks import CACHE, stored_output
from benchmarks.harness import TRIAL, WARM_UP, Contender, Job, Part, Row
from benchmarks.stored_output import BLANK, SPLIT_FACTOR
from nmexp.files import write_lines
from nmexp.lm.estimate import estimate
from nmexp.lm.model import NgramModel
from nmexp.runtime.ctc import WeightedSearch
from nmexp.search import PlateauSearch
from nmexp.search.features import DEFAULT_PRUNE_MARGIN, default_features
from nmexp.search.frames import Floats

ARPA, NUMBERED_ARPA, WEIGHTS = CACHE / "lm.arpa", CACHE / "numbered.arpa", CACHE / "weights.json"

# flashlight has no token bonus; lowering the blank stands in for one.
FLASHLIGHT_LM_WEIGHT, FLASHLIGHT_BLANK_PENALTY = 0.83, 1.5

Decode = Callable[[Floats], Sequence[int]]


def prepare(data: Path) -> None:
    """The language model, and feature weights tuned on `val`."""
    if WEIGHTS.exists():
        return
    model = stored_output.build_language_model(data, ARPA)
    validation = stored_output.load_split(data, "val")
    beam = stored_output.build_search(validation.subwords, model, default_features(True))
    # pyctcdecode scores whole words, so it gets the same model with each piece as a word.
    pieces = validation.subwords.encode(stored_output.german_text(data))
    estimate(([f"w{token}." for token in ids] for ids in pieces), NUMBERED_ARPA)
    tuned = PlateauSearch().tune(beam, validation.examples, validation.judge)
    write_lines(WEIGHTS, [json.dumps(tuned.weights)])


def tuned_search(data: Path, beam_size: int, **margins: float | None) -> WeightedSearch:
    subwords = stored_output.load_subwords(data)
    beam = stored_output.build_search(
        subwords, NgramModel(ARPA), default_features(True), beam_size=beam_size, **margins
    )
    return WeightedSearch(beam, json.loads(WEIGHTS.read_text()))


def nmexp(data: Path, beam_size: int, prune_margin: float, score_margin: float | None) -> Decode:
    search = tuned_search(data, beam_size, prune_margin=prune_margin, score_margin=score_margin)
    classes = stored_output.classes_of(stored_output.load_subwords(data))

    def decode(scores: Floats) -> Sequence[int]:
        frames = classes.frames(scores, len(scores) // SPLIT_FACTOR, search.reach)
        return search.best(frames, 1)[0].tokens

    return decode


def flashlight(data: Path, beam_size: int, tokens: int, threshold: float) -> Decode:
    from flashlight.lib.text import decoder as library
    from flashlight.lib.text.decoder.kenlm import KenLM
    from flashlight.lib.text.dictionary import Dictionary

    subwords = stored_output.load_subwords(data)
    model = KenLM(str(ARPA), Dictionary(subwords.id_to_piece(list(range(len(subwords))))))
    options = library.LexiconFreeDecoderOptions(
        beam_size=beam_size,
        beam_size_token=tokens,
        beam_threshold=threshold,
        lm_weight=FLASHLIGHT_LM_WEIGHT,
        sil_score=-FLASHLIGHT_BLANK_PENALTY,
        log_add=True,
        criterion_type=library.CriterionType.CTC,
    )
    decoder = library.LexiconFreeDecoder(options, model, BLANK, BLANK, [])

    def decode(scores: Floats) -> Sequence[int]:
        best = max(decoder.decode(scores.ctypes.data, *scores.shape), key=lambda each: each.score)
        return [token for token, _ in groupby(best.tokens) if token != BLANK]

    return decode


def pyctcdecode(data: Path, beam_size: int, token_floor: float, threshold: float) -> Decode:
    from pyctcdecode import build_ctcdecoder

    lm_weight, bonus = json.loads(WEIGHTS.read_text())
    labels = ["", *(f"▁w{token}." for token in range(1, len(stored_output.load_subwords(data))))]
    decoder = build_ctcdecoder(labels, str(NUMBERED_ARPA), None, lm_weight / math.log(10), bonus)

    def decode(scores: Floats) -> Sequence[int]:
        text = decoder.decode(scores, beam_size, -threshold, token_floor)
        return [int(word[1:-1]) for word in text.split()]

    return decode


def _split_of(part: Part) -> str:
    return "val" if part in (WARM_UP, TRIAL) else "test2016"


def _job(make: Callable[..., Decode], data: Path, *settings: float) -> Job:
    decode = make(data, *settings)

    def ready(part: Part) -> Callable[[], list[Sequence[int]]]:
        stored = stored_output.load_log_probabilities(data, _split_of(part))
        sentences = list(islice(stored, 5 if part == WARM_UP else None))
        return lambda: list(map(decode, sentences))

    return ready


def search(data: Path, beam_size: int) -> Row:
    prepare(data)

    def bleu(part: Part, translations: Sequence[Sequence[int]]) -> float:
        references = stored_output.lines_of(data, f"multi30k/{_split_of(part)}.de")
        split = stored_output.Split([], references, stored_output.load_subwords(data))
        return split.bleu(range(len(references)), translations)

    def contender(make: Callable[..., Decode], setting: str, *values: float) -> Contender:
        job = partial(_job, make, data, beam_size, *values)
        # NumPy's idle BLAS threads would spin beside the search.
        return Contender(make.__name__, setting.format(*values), job, {"OPENBLAS_NUM_THREADS": "1"})

    peers = [
        contender(flashlight, "{} tokens, threshold {}", *values)
        for values in [(10, 10), (5, 8), (5, 5), (4, 6), (3, 6), (2, 6)]
    ] + [
        contender(pyctcdecode, "token floor {}, threshold {}", *values)
        for values in [(-4, 10), (-3, 7)]
    ]
    ours = [
        contender(nmexp, "prune_margin {}, score_margin {}", *values)
        for values in [(DEFAULT_PRUNE_MARGIN, None), (3, 3), (3, 2), (2.5, 2.5), (2.5, 2), (2, 3)]
    ]
    return Row(4, "sentence", 1000, 5, ours, peers, bleu, "BLEU")
