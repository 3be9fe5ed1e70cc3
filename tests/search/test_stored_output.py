"""Translation quality on a trained model's output, with weights tuned from zero on `val`."""

import pytest

from benchmarks import stored_output
from nmexp.search import Perceptron, PlateauSearch
from nmexp.search.features import default_features


@pytest.fixture(scope="module")
def splits(shared):
    return [stored_output.load_split(shared / "data", name) for name in ("val", "test2016")]


@pytest.fixture(scope="module")
def model(shared, tmp_path_factory):
    arpa = tmp_path_factory.mktemp("lm") / "de.arpa"
    yield stored_output.build_language_model(shared / "data", arpa)
    arpa.unlink()


def test_greedy_decoding_gives_the_published_score(splits):
    assert splits[1].greedy_bleu() == pytest.approx(29.82, abs=0.05)


@pytest.mark.parametrize(
    ("features", "divide_by_frames", "tuner", "target"),
    [
        (stored_output.THESIS_FEATURES, True, Perceptron(), 35.0),
        (default_features(True, with_its_text=True), False, PlateauSearch(), 36.3),
    ],
    ids=["thesis", "default"],
)
def test_tuned_search_reaches_its_target(splits, model, features, divide_by_frames, tuner, target):
    validation, test = splits
    search = stored_output.build_search(
        validation.subwords, model, features, divide_by_frames=divide_by_frames
    )
    tuned = tuner.tune(search, validation.examples, validation.judge)
    assert test.search_bleu(search, tuned.weights) >= target
