"""Tune the search on a trained model's stored output for Multi30k, and score it on test2016.

Usage: python benchmarks/stored_output.py SHARED_DATA_DIR
"""

import argparse
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sacrebleu.metrics import BLEU
from sentencepiece import SentencePieceProcessor

from nmexp.files import read_lines
from nmexp.lm.estimate import estimate
from nmexp.lm.model import NgramModel
from nmexp.lm.words import listing_of
from nmexp.runtime.ctc import GreedySearch
from nmexp.search import (
    BlankRatio,
    Feature,
    MeanLanguageModel,
    Perceptron,
    PlateauSearch,
    TrailingBlanks,
)
from nmexp.search.beam import BeamSearch
from nmexp.search.features import default_features
from nmexp.search.frames import Classes, Reach, log_softmax
from nmexp.search.references import References
from nmexp.search.tuners import Example

BLANK = 0  # the class of <pad>
SPLIT_FACTOR = 3
THESIS_FEATURES = (MeanLanguageModel(), BlankRatio(), TrailingBlanks())


@dataclass(frozen=True)
class Split:
    examples: list[Example]
    references: list[str]
    subwords: SentencePieceProcessor

    @cached_property
    def judge(self) -> References:
        return References(self.references, lambda ids: self.subwords.decode(list(ids)), BLEU())

    def bleu(self, indices: Sequence[int], translations: Sequence[Sequence[int]]) -> float:
        """Cased sacreBLEU of some examples' translations, given as token ids."""
        return self.judge.bleu(indices, translations)

    def search_bleu(self, search: BeamSearch, weights: Sequence[float]) -> float:
        best = [search.search(example.frames, weights)[0].tokens for example in self.examples]
        return self.bleu(range(len(best)), best)

    def greedy_bleu(self) -> float:
        best = [GreedySearch().best(example.frames, 1)[0].tokens for example in self.examples]
        return self.bleu(range(len(best)), best)


def lines_of(data: Path, name: str) -> list[str]:
    return list(read_lines(data / f"{name}.gz"))


def german_text(data: Path) -> list[str]:
    return lines_of(data, "multi30k/train.de") + lines_of(data, "multi30k/mono.de")


def load_subwords(data: Path) -> SentencePieceProcessor:
    return SentencePieceProcessor(model_file=str(data / "ctc/subwords.model"))


def load_log_probabilities(data: Path, name: str) -> Iterator[NDArray[np.float32]]:
    """Each sentence's [T, V] distribution, for the split `val` or `test2016`."""
    output_matrix = np.load(data / "ctc/output-matrix.npy").astype(np.float32)
    with np.load(data / f"ctc/{name}-states.npz") as stored:
        sentences = np.split(stored["states"], np.cumsum(stored["frames"])[:-1])
    for states in sentences:
        yield log_softmax(states.astype(np.float32) @ output_matrix.T)


def classes_of(subwords: SentencePieceProcessor) -> Classes:
    return Classes(len(subwords), BLANK, [subwords.bos_id(), subwords.eos_id()])


def load_split(data: Path, name: str, width: int = 20) -> Split:
    subwords = load_subwords(data)
    references = lines_of(data, f"multi30k/{name}.de")
    classes, examples = classes_of(subwords), []
    sides = load_log_probabilities(data, name), lines_of(data, f"multi30k/{name}.en"), references
    for log_probabilities, source, text in zip(*sides, strict=True):
        frames = classes.frames(
            log_probabilities, len(log_probabilities) // SPLIT_FACTOR, Reach(width)
        )
        reference = np.array(subwords.encode(text), np.int32)
        examples.append(
            Example(frames._replace(source=source), reference, log_probabilities[:, reference])
        )
    return Split(examples, references, subwords)


def build_language_model(data: Path, arpa: Path, prune: Sequence[int] = ()) -> NgramModel:
    """A 5-gram model of the pieces of `train.de` and `mono.de`."""
    subwords = load_subwords(data)
    estimate((subwords.encode(line, out_type=str) for line in german_text(data)), arpa, prune=prune)
    arpa.with_suffix(".words").write_bytes(listing_of(german_text(data)))
    return NgramModel(arpa)


def build_search(
    subwords: SentencePieceProcessor, model: NgramModel, features: Sequence[Feature], **settings
) -> BeamSearch:
    return BeamSearch(
        features,
        tokens=[subwords.id_to_piece(token) for token in range(len(subwords))],
        split_factor=SPLIT_FACTOR,
        open_language_model=lambda _: model,
        word_list_of=lambda _: model.path.with_suffix(".words"),
        **settings,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds ctc/ and multi30k/")
    parser.add_argument("--prune", type=int, nargs="+", default=(), help="LM count thresholds")
    parser.add_argument("--val-only", action="store_true", help="for trying settings out")
    parser.add_argument("--margins", type=float, nargs="+", default=(), help="others to score")
    arguments = parser.parse_args()

    names = ["val"] if arguments.val_only else ["val", "test2016"]
    splits = [load_split(arguments.data, name) for name in names]
    validation = splits[0]
    folder = tempfile.TemporaryDirectory()
    model = build_language_model(arguments.data, Path(folder.name, "lm.arpa"), arguments.prune)

    def report(label: str, cells: Sequence[str], weights: Sequence[float] = ()) -> None:
        listed = ", ".join(f"{weight:.3f}" for weight in weights)
        print(f"{label:<18}", *[f"{cell:>9}" for cell in cells], "", listed)

    def scores(search: BeamSearch, weights: Sequence[float]) -> list[str]:
        return [f"{split.search_bleu(search, weights):.2f}" for split in splits]

    report("BLEU, beam 10", names)
    report("greedy", [f"{split.greedy_bleu():.2f}" for split in splits])
    for label, features, divide_by_frames, tuner in [
        ("CTC score alone", (), False, Perceptron()),
        ("thesis's features", THESIS_FEATURES, True, Perceptron()),
        ("the defaults", default_features(True, with_its_text=True), False, PlateauSearch()),
    ]:
        build = partial(
            build_search, validation.subwords, model, features, divide_by_frames=divide_by_frames
        )
        weights = tuner.tune(build(), validation.examples, validation.judge).weights
        report(label, scores(build(), weights), weights)
        for margin in arguments.margins:
            report(f"  margin {margin:g}", scores(build(prune_margin=margin), weights))


if __name__ == "__main__":
    main()
