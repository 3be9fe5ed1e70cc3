"""What an experiment takes from another run: text, alignments, an encoder, and scores."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import nmexp
from nmexp.data.alignments import parse_links
from nmexp.experiment import made_texts
from nmexp.experiment.directory import RunDirectory
from nmexp.experiment.preparation import Preparation
from nmexp.network.checkpoint import Checkpoint
from nmexp.network.network import Network
from nmexp.runtime.rescoring import best_weights
from nmexp.sweep.identity import Identities
from nmexp.text.model import Found
from nmexp.training.best import default_checkpoint
from tests import toy
from tests.toy import fails, lines_of

SECTIONS = """
[distilled]
class=dataset.translations
run="teacher"
runner="greedy"
data="val.en"

[rescored]
class=runners.RescoringRunner
runner=<beam>
run="teacher"
output_series="rescored"
"""
DISTILLED = 'train.data=["val.en", <distilled>]'


@pytest.fixture(autouse=True)
def with_teacher(copied, transformer):
    shutil.copytree(transformer / "run", "teacher")
    for ini in map(Path, ["toy.ini", "run/experiment.ini"]):
        ini.write_text(ini.read_text("utf-8") + SECTIONS, "utf-8")


@pytest.fixture
def in_this_process(monkeypatch):
    made = []
    write = made_texts.MadeText._write
    monkeypatch.setattr(
        made_texts.MadeText, "_write_apart", lambda text, to: made.append(to) or write(text, to)
    )
    return made


def targets():
    return toy.experiment(DISTILLED).main.training_sets[0].read()["target"]


def test_a_teachers_translations_are_an_ordinary_series():
    assert targets() == nmexp.load("teacher", "greedy").translate(lines_of("val.en"))


def test_translations_are_made_again_only_when_the_text_or_the_teacher_changes(in_this_process):
    first = targets()
    assert targets() == first and len(in_this_process) == 1
    Path("val.en").write_text("\n".join(reversed(lines_of("val.en"))) + "\n", "utf-8")
    assert targets() == first[::-1]
    Path("teacher/variables.data.best").write_text("variables.data.last")
    targets()
    assert len(in_this_process) == 3


def test_a_missing_teacher_is_a_mistake_of_the_file(capsys):
    shutil.rmtree("teacher")
    for setting in (DISTILLED, "runners=[<greedy>, <beam>, <rescored>]"):
        assert "run: teacher holds no trained model" in fails(
            capsys, "check", "toy.ini", "-s", setting
        )


def test_an_unfinished_teacher_or_a_wrong_rescorer_is_refused_before_training(capsys, monkeypatch):
    rescoring = [
        "--set=output=new",
        "--set=test_datasets=[]",
        "--set=runners=[<greedy>, <beam>, <rescored>]",
    ]
    log = fails(capsys, "train", "toy.ini", *rescoring, "-s", "rescored.run=run")
    assert "is not an autoregressive model's run" in log
    assert not list(Path("new").glob("variables.*"))
    monkeypatch.setattr(RunDirectory, "is_finished", lambda _: False)
    assert "has not finished" in fails(capsys, "check", "toy.ini", "-s", DISTILLED)


def test_a_run_whose_rescorer_is_gone_names_the_way_out():
    shutil.rmtree("teacher")
    with pytest.raises(nmexp.UserError, match="--runner beam"):
        nmexp.load("run", "rescored")


@pytest.mark.usefixtures("in_this_process")
def test_alignments_link_each_target_word_to_its_most_attended_word():
    sources, references = lines_of("val.en"), lines_of("val.de")
    lines = list(made_texts.alignments("teacher", ("val.en", "val.de")).lines())
    scored = nmexp.load("teacher").score(sources, references, attention=True)
    for line, source, target, each in zip(lines, sources, references, scored, strict=True):
        rows, columns = (
            np.cumsum([token.startswith("▁") for token in tokens]) - 1
            for tokens in (each.tokens[:-1], each.source_tokens)
        )
        attention, words = np.array(each.attention)[:-1], range(len(source.split()))
        wanted = [
            (max(words, key=lambda i: attention[rows == j][:, columns == i].sum()), j)
            for j in range(len(target.split()))
        ]
        assert parse_links(line, len(words), len(wanted)) == wanted


def test_a_ctc_encoder_starts_from_the_teachers():
    loads = "encoder.load_checkpoint=teacher", "second_encoder.load_checkpoint=None"
    prepared = Preparation(toy.experiment(*loads, "input_sequence.load_checkpoint=teacher"))
    network = Network(prepared.main.decoders, prepared.resources.workspace)
    prepared.starting_weights.assign(network, 0)
    theirs = Checkpoint(default_checkpoint(Path("teacher"))).arrays()
    same = {key for key, own in network.arrays().items() if np.array_equal(own, theirs.get(key))}
    assert same == {key for key in theirs if key.startswith(("encoder/", "input_sequence/"))}


def test_rescoring_adds_the_teachers_score_to_the_searchs():
    sources = lines_of("test.en")[:12]
    plain, rescored = (nmexp.load("run", name) for name in ("beam", "rescored"))
    weight, bonus = rescored.engine.weights
    assert weight > 0
    teacher, changed = nmexp.load("teacher"), 0
    for source, before, after in zip(
        sources, plain.n_best(sources, 10), rescored.n_best(sources, 10), strict=True
    ):
        scored = teacher.score([source] * len(before), [each.text for each in before])
        totals = [
            (own.score + weight * theirs.log_probability + bonus * len(theirs.tokens), own.text)
            for own, theirs in zip(before, scored, strict=True)
        ]
        wanted = sorted(totals, reverse=True)
        assert [each.score for each in after] == pytest.approx([s for s, _ in wanted], abs=1e-2)
        assert after[0].text == wanted[0][1]
        changed += after[0].text != before[0].text
    assert changed


def test_a_rescorer_that_only_harms_gets_no_weight():
    lists = [[Found([1], -1.0, (-9.0, 2)), Found([2], -2.0, (-1.0, 2))]]
    assert best_weights(lists, lambda chosen: float(chosen == [[1]])) == ((0, 0), 1, 1)
    (weight, _), before, after = best_weights(lists, lambda chosen: float(chosen == [[2]]))
    assert weight > 1 / 8 and (before, after) == (0, 1)


def test_a_rescorer_that_also_gave_the_encoder_needs_no_model_of_its_own():
    def model(*settings):
        starts = "encoder.load_checkpoint=teacher", "second_encoder.load_checkpoint=None"
        return Identities().of_model(toy.experiment(*starts, *settings))

    assert model() == model("runners=[<greedy>, <beam>, <rescored>]") != model(DISTILLED)
