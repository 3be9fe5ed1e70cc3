"""What commit ab33c0b stored still opens whole."""

import json
import tarfile
from pathlib import Path

import numpy as np
import pytest

import nmexp
from nmexp.network.checkpoint import Checkpoint
from nmexp.records import Results
from tests.toy import lines_of, succeeds

MODELS = ["ctc", "transformer", "ctc-export", "transformer-export"]


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    with tarfile.open(Path(__file__).with_name("ab33c0b.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def agreement(found, expected):
    """Another processor may round differently, and so tip a close choice."""
    return np.mean([ours == theirs for ours, theirs in zip(found, expected, strict=True)])


@pytest.mark.parametrize("model", MODELS)
def test_a_stored_model_translates_as_before_without_its_data_and_stays_unchanged(model):
    sources, before = lines_of("test.en"), contents(model)
    expected = [json.loads(line)[0]["text"].strip() for line in lines_of(f"{model}.expected")]
    for path in [*Path().glob("*.en"), *Path().glob("*.de")]:
        path.unlink()
    translator = nmexp.load(model)
    assert agreement(translator.translate(sources), expected) >= 0.9
    assert translator.translate(["The car 🐕"])[0].endswith("🐕")
    assert contents(model) == before


@pytest.mark.parametrize("model", MODELS[:2])
def test_a_stored_run_exports(model, capsys):
    succeeds(capsys, "export", model, "again")
    sources = lines_of("test.en")
    found, expected = (nmexp.load(each).translate(sources) for each in ("again", model))
    assert agreement(found, expected) >= 0.8


def test_a_finished_run_is_neither_trained_nor_tuned_again(capsys):
    before = Results.read(Path("ctc"))
    log = succeeds(capsys, "train", "ctc.ini")
    assert "Already finished" in log and "Tuning" not in log and "scored again" not in log
    assert [o.weights for o in Results.read(Path("ctc")).outputs] == [
        o.weights for o in before.outputs
    ]


def test_an_unfinished_run_resumes_to_the_score_of_a_whole_one(capsys):
    (subwords,) = Path("unfinished/derived").glob("subwords-*.model")
    log = succeeds(capsys, "train", "ctc.ini", "-s", "output=unfinished")
    assert "Resuming from unfinished/variables.data.last at update 30" in log
    assert list(Path("unfinished/derived").glob("subwords-*.model")) == [subwords]
    assert Checkpoint(Path("unfinished/variables.data.final")).step == 600
    resumed, whole = (Results.read(Path(each)).outputs[0] for each in ("unfinished", "ctc"))
    assert resumed.scores["BLEU"] > 0.5 * whole.scores["BLEU"] > 0


def test_training_afresh_takes_the_new_defaults(capsys):
    succeeds(capsys, "train", "ctc.ini", "-f", "-s", "max_steps=1", "-s", "beam.backend=tensorflow")
    translator = nmexp.load("ctc")
    assert "non_words" in translator.engine.feature_names and "<0x41>" in translator.target.tokens


def test_a_stored_sweep_is_finished_and_reports(capsys):
    before = contents("sweep/cells")
    log = succeeds(capsys, "sweep", "sweep.ini")
    assert "Model 1 of" not in log and contents("sweep/cells") == before
    assert Path("sweep/report/report.html").exists()


def test_a_new_model_of_a_stored_sweep_has_the_vocabulary_of_the_others(capsys):
    succeeds(capsys, "sweep", "sweep.ini", "-s", "max_steps=1", "-s", "beam.backend=tensorflow")
    first, second = (
        nmexp.load(each, "greedy").target for each in Path("sweep/models").glob("?" * 12)
    )
    assert first.tokens == second.tokens


@pytest.mark.parametrize("cell", ["default", "thesis"])
def test_stored_results_show_the_score_of_the_search(cell):
    folder = Path(f"sweep/cells/features={cell}")
    (model,), beam = Path("sweep/models").glob("?" * 12), Results.read(folder).outputs[1]
    settings = (folder / "experiment.ini").read_text("utf-8")
    (model / "experiment.ini").write_text(settings, "utf-8")
    sources = [lines_of("test.en")[each.line - 1] for each in beam.inspected]
    scores = [best.score for (best,) in nmexp.load(model).n_best(sources, 1)]
    assert [each.score for each in beam.inspected] == pytest.approx(scores, abs=0.02)
