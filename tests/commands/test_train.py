import json
import os
import pty
import re
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import nmexp
from nmexp.data.vocabulary import Subwords
from nmexp.files import read_lines, write_lines
from nmexp.network.checkpoint import Checkpoint
from nmexp.records import Results
from nmexp.training.best import default_checkpoint
from tests import toy
from tests.toy import QUICK, fails, lines_of, succeeds


def scores_of(trained):
    outputs = Results.read(trained.run).outputs
    return {f"{each.series}/{name}": v for each in outputs for name, v in each.scores.items()}


def test_training_learns_and_the_beam_improves_on_greedy(trained):
    scores = scores_of(trained)
    assert 15 < scores["greedy/BLEU"] < scores["beam/BLEU"]
    assert re.search(rf"\nbeam +{scores['beam/BLEU']:.2f} +\d+\.\d\d\n", trained.stdout)
    assert re.search(r"step 100, loss [\d.]+, [\d,]+ tokens/s, [\d:]+ left\n", trained.stderr)
    assert "\x1b" not in trained.stderr


def test_case_39_scores_equal_the_sacrebleu_command(trained):
    arguments = ["test.de", "-i", "run/test.greedy", "-m", "bleu", "chrf", "ter", "-w", "6"]
    report = subprocess.check_output(
        [sys.executable, "-m", "sacrebleu", *arguments], cwd=trained.folder
    )
    log = (trained.run / "experiment.log").read_text("utf-8")
    for name, theirs in zip(("BLEU", "chrF", "TER"), json.loads(report), strict=True):
        assert scores_of(trained)[f"greedy/{name}"] == pytest.approx(theirs["score"], abs=1e-5)
        assert theirs["signature"] in log


def test_the_average_is_the_mean_of_the_best_checkpoints(trained):
    first, second, average = (
        Checkpoint(trained.run / f"variables.data.{name}").arrays() for name in (0, 1, "avg")
    )
    for key, array in average.items():
        assert not np.array_equal(first[key], second[key])
        np.testing.assert_allclose(array, (first[key] + second[key]) / 2, atol=1e-6)


def test_tensorboard_gets_the_curves(trained):
    events = EventAccumulator(str(trained.run)).Reload()
    for tag in ("train/loss", "val/BLEU", "val/chrF", "val/TER"):
        assert [event.step for event in events.Tensors(tag)] == [100, 200, 300]


def test_a_terminal_gets_a_progress_bar(untrained):
    ours, theirs = pty.openpty()
    arguments = toy.command_line(
        "train", "toy.ini", *QUICK, "-s", "max_steps=60", "-s", "val_dataset=None"
    )
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "120"}
    with subprocess.Popen(arguments, stderr=theirs, env=environment) as process:
        os.close(theirs)  # Reading then ends with an error when the command does.
        screen = b""
        while b"Using" not in screen and process.poll() is None:
            screen += os.read(ours, 65536)
    assert re.search(r"━.*\d+%.*tokens/s, [\d:]+ left", screen.decode(errors="replace"))


def test_an_earlier_run_is_refused_or_moved_aside_whole(copied, capsys, write):
    before = {p.relative_to("run"): p.read_bytes() for p in Path("run").rglob("*") if p.is_file()}
    assert before.pop(Path(".lock")) == b""  # It stays, as the next trainer holds it.
    write("run/notes.txt", "mine")
    assert "other settings" in fails(capsys, "train", "toy.ini", "-s", "random_seed=1")
    succeeds(capsys, "train", "toy.ini", "-f", "--init")
    assert {name: Path("run/old-1", name).read_bytes() for name in before} == before
    assert Path("run/notes.txt").exists()
    assert not list(Path("run").glob("variables*"))


def test_an_ablation_may_not_write_over_its_bases_translations(copied, capsys, write):
    write("ablation.ini", 'extends="toy.ini"\n[encoder]\ndepth=2\n')
    assert "lies in another experiment's run" in fails(capsys, "train", "ablation.ini")
    assert lines_of("run/translations/synthetic_test.beam.txt") == lines_of("run/test.beam")


def test_ctrl_c_saves_the_weights_and_a_second_trainer_is_refused(untrained, capsys):
    settings = *QUICK, "-s", "max_steps=100000", "-s", "val_dataset=None"
    arguments = toy.command_line("train", "toy.ini", *settings)
    # A shell's background job, as in CI, passes on an ignored SIGINT.
    restore = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, preexec_fn=restore) as process:
        try:
            next(line for line in process.stderr if b"step 100" in line)
            assert "Another process is training" in fails(capsys, "train", "toy.ini", "-f")
        finally:
            process.send_signal(signal.SIGINT)
        assert b"Traceback" not in process.stderr.read()
    assert process.returncode == 130
    assert Checkpoint(default_checkpoint(Path("run"))).step >= 100


def test_the_last_metric_selects_checkpoints_even_if_it_shares_a_name(untrained, capsys, write):
    metrics = [("greedy", "evaluators.BLEU"), ("greedy", "evaluators.TER"), ("beam", "<unigrams>")]
    listed = ", ".join(f'("{series}", "target", {metric})' for series, metric in metrics)
    write("toy.ini", f'{toy.INI}[unigrams]\nclass=evaluators.BLEUEvaluator\nname="BLEU"\nn=1\n')
    settings = [f"evaluation=[{listed}]", "test_datasets=[]", "manager.save_n_best=1"]
    settings += ["max_steps=200", "beam.backend=tensorflow", "beam.weights=[0, 0]"]
    log = succeeds(capsys, "train", "toy.ini", *(f"--set={each}" for each in settings))
    early, late = map(float, re.findall(r"greedy/BLEU .*TER .*beam/BLEU ([\d.]+)", log))
    assert early < late and Checkpoint(Path("run/variables.data")).step == 200


def test_case_06_unequal_files_stop_training_before_anything_is_written(untrained, capsys, write):
    write("val.de", "one\n")
    assert "val.en has 60 lines, but val.de has 1" in fails(capsys, "train", "toy.ini")
    assert not Path("run").exists()


def test_case_22_a_word_language_model_is_refused_before_training(untrained, capsys):
    succeeds(capsys, "lm", "train.de", "--order", "2", "--output", "words.arpa")
    log = fails(capsys, "train", "toy.ini", "-s", "beam.language_model=words.arpa")
    assert "does not fit the vocabulary" in log
    assert not list(Path("run").glob("variables*"))


def test_the_same_seed_gives_the_same_weights(untrained, capsys):
    digests = []
    for index, seed in enumerate((1, 1, 2)):
        settings = ["max_steps=3", f"random_seed={seed}", f"output={index}", "val_dataset=None"]
        settings.append("encoder.dropout_keep_prob=0.8")
        succeeds(capsys, "train", "toy.ini", *QUICK, *(f"--set={each}" for each in settings))
        digests.append(Checkpoint(Path(f"{index}/variables.data.final")).digest)
    assert digests[0] == digests[1] != digests[2]


@pytest.mark.parametrize(
    ("settings", "stop"),
    [
        (["max_minutes=0.0001", "precision=bfloat16"], "1 updates: max_minutes"),
        (["patience=2", "validation_period=1", "adam.learning_rate=1e-12"], "3 updates: no better"),
        (
            ["epochs=1", "batches.batch_size=5000", "trainer.batches_per_update=99"],
            "1 updates: epochs",
        ),
    ],
)
def test_reasons_to_stop(untrained, capsys, settings, stop):
    log = succeeds(capsys, "train", "toy.ini", *QUICK, *(f"--set={each}" for each in settings))
    assert f"Stopped after {stop}" in log
    assert Path("run/variables.data.best").exists()


def test_case_18_diverged_weights_are_never_saved(untrained, capsys):
    log = fails(capsys, "train", "toy.ini", *QUICK, "-s", "adam.learning_rate=1e30")
    assert "(20 so far)" in log and "diverged" in log
    assert not list(Path("run").glob("variables*"))


def test_case_14_a_word_list_run_keeps_its_copy_and_refuses_another(untrained, capsys, write):
    words = sorted(set(Path("train.en").read_text().split() + Path("train.de").read_text().split()))
    write("words", "\n".join(words))
    keys = ["class=vocabulary.from_wordlist", "path=words", "contains_header=False"]
    settings = [*QUICK, *(f"--set=vocabulary.{key}" for key in keys)]
    succeeds(capsys, "train", "toy.ini", *settings, "-s", "max_steps=200")
    before = nmexp.load("run").translate(lines_of("test.en"))
    assert set(" ".join(before).split()) <= set(words) and any(before)

    write("words", "\n".join([words[1], words[0], *words[2:]]))
    write("datasets.ini", toy.DATASETS[: toy.DATASETS.index("outputs")])
    assert "vocabulary was" in fails(capsys, "run", "toy.ini", "datasets.ini", *settings)
    assert nmexp.load("run").translate(lines_of("test.en")) == before


@pytest.mark.slow
def test_appendix_b_trains_with_only_its_paths_and_stopping_point_changed(shared, tmp_path, capsys):
    pieces = Subwords(shared / "data/ctc/subwords.model")
    write_lines(tmp_path / "pieces.vocab", (f"{piece}\t0" for piece in pieces.tokens))
    for language in ("en", "de"):
        lines = list(read_lines(shared / f"data/multi30k/val.{language}.gz"))[:2]
        for name in ("wmt_data", "validation"):
            path = tmp_path / f"data/ende/{name}.{language}.50000.spm"
            write_lines(path, map(" ".join, pieces.segment(lines)))
    paths = ["-v", f"prefix={tmp_path}", "-s", f"vocabulary.path={tmp_path}/pieces.vocab"]
    ini = shared / "neural-monkey/appendix-b.ini"
    assert "after 1 updates" in succeeds(capsys, "train", ini, *paths, "-s", "epochs=10")
