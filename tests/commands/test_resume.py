import errno
import random
import shutil
import signal
import subprocess
import time
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

import nmexp
from nmexp.data.vocabulary import Subwords
from nmexp.experiment.validation import Validation
from nmexp.interruptions import SIGNALS
from nmexp.network.checkpoint import Checkpoint
from tests import toy
from tests.toy import QUICK, fails, succeeds

KILLS = 20
SETTINGS = [
    *("max_steps=24", "validation_period=8", "encoder.dropout_keep_prob=0.8"),
    *("batches.batch_size=2500", "trainer.batches_per_update=2", "schedule.warmup_steps=4"),
]
TRAIN = "train", "toy.ini", *QUICK, *(f"--set={each}" for each in SETTINGS)


def outcome(run="run"):
    """Every checkpoint bit for bit, and which of them is the default."""
    paths = [path for path in Path(run).glob("variables.data.*") if path.suffix != ".best"]
    digests = {path.name: Checkpoint(path).digest for path in paths}
    return digests, Path(run, "variables.data.best").read_text()


@pytest.fixture(scope="module")
def uninterrupted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    toy.write_experiment(folder)
    assert toy.command(*TRAIN, cwd=folder).returncode == 0
    return folder


@pytest.fixture
def finished(uninterrupted, tmp_path, monkeypatch):
    shutil.copytree(uninterrupted, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def started(*arguments, after):
    process = subprocess.Popen(toy.command_line(*arguments), stderr=subprocess.PIPE)
    next((line for line in process.stderr if after in line), None)
    return process


def file_being_saved(process):
    while not (found := next(Path("run").glob(".*variables*"), None)):
        assert process.poll() is None
        time.sleep(0.0005)
    return found


def test_case_27_28_and_31_after_signals_and_a_kill_a_rerun_continues_exactly(
    untrained, uninterrupted
):
    for number, moment in ((signal.SIGUSR1, b"Training the sub"), (signal.SIGTERM, b"step 5,")):
        with started(*TRAIN, "-s", "logging_period=1", after=moment) as process:
            process.send_signal(number), process.send_signal(signal.SIGUSR2)
            assert b"Traceback" not in process.stderr.read()
        assert process.returncode == 75
    assert 5 <= Checkpoint(Path("run/variables.data.last")).step < 24
    with started(*TRAIN, "-s", "checkpoint_period=1", after=b"Resuming") as process:
        file_being_saved(process)
        process.kill()
    assert b"Resuming" in toy.command(*TRAIN).stderr
    assert outcome() == outcome(uninterrupted / "run") and not Path("run/old-1").exists()


@pytest.mark.slow
def test_case_27_kills_at_random_moments_change_no_weight(untrained):
    """A save follows each update, and takes about as long."""
    arguments = *TRAIN, "-s", f"max_steps={KILLS * 20}", "-s", "checkpoint_period=1"
    arguments += "-s", "logging_period=1", "-s", "batches.batch_size=100"
    assert toy.command(*arguments, "-s", "output=whole").returncode == 0
    draws, half_written = random.Random(0), 0
    for kill in range(KILLS):
        with started(*arguments, after=b"Training" if kill % 7 == 6 else b", loss") as process:
            list(islice(process.stderr, 0 if kill % 7 == 6 else draws.randrange(1, 12)))
            time.sleep(draws.uniform(0, 0.03))
            aside = file_being_saved(process) if kill % 2 == 0 else None
            process.kill()
        assert process.returncode == -signal.SIGKILL
        half_written += aside is not None and aside.exists()
    assert toy.command(*arguments).returncode == 0
    assert outcome() == outcome("whole") and not list(Path("run").glob(".*variables*"))
    assert half_written >= KILLS // 10


def test_case_32_an_interrupted_validation_is_done_again(untrained, monkeypatch, capsys):
    handlers = {number: signal.getsignal(number) for number in SIGNALS}
    with monkeypatch.context() as patch:
        patch.setattr(Validation, "_preview", lambda *_: signal.raise_signal(signal.SIGUSR2))
        try:
            assert toy.main(list(TRAIN)) == 75
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)
    assert not Path("run/variables.data.best").exists()
    log = succeeds(capsys, *TRAIN, "-s", "max_steps=5")
    assert "at update 4." in log and "Greedy [val] at step 4:" in log


def test_case_27_a_full_disk_or_a_damaged_state_loses_one_period(untrained, capsys, monkeypatch):
    savez = np.savez

    def fills_up(stream, **arrays):
        if '"step": 24' in arrays["header"]:
            stream.write(b"PK")
            raise OSError(errno.ENOSPC, "No space left on device")
        savez(stream, **arrays)

    with monkeypatch.context() as patch:
        patch.setattr(np, "savez", fills_up)
        assert "No space left" in fails(capsys, *TRAIN)
    assert not list(Path("run").glob(".*variables*"))
    Path("run/variables.data.last").write_bytes(
        Path("run/variables.data.previous").read_bytes()[:-9]
    )
    log = succeeds(capsys, *TRAIN)
    assert "Falling back to run/variables.data.previous" in log and "at update 20" in log


def test_case_30_a_finished_run_is_left_alone_unless_it_may_go_further(finished, capsys):
    before = outcome()
    log = succeeds(capsys, *TRAIN, "-s", "greedy.max_input_tokens=99")
    assert "Already finished, after 24 updates" in log and outcome() == before
    assert "max_input_tokens=99" in Path("run/experiment.ini").read_text()
    assert "Stopped after 26 updates" in succeeds(capsys, *TRAIN, "-s", "max_steps=26")


@pytest.mark.parametrize(
    ("setting", "difference"),
    [
        ("encoder.depth=2", "[encoder] depth was 1, and is now 2"),
        ("vocabulary.size=300", "and is now 556 tokens with the hash"),
        ("encoder.dropout_keep_prob=0.5", "[encoder] dropout_keep_prob was 0.8, and is now 0.5"),
        (
            "schedule.warmup_steps=9",
            "trainer.optimizer.learning_rate.warmup_steps was 4, and is now 9",
        ),
        ("train.data=[val.en, val.de]", "[main] train_dataset: its text, or the names"),
        ("max_steps=3", "[main] max_steps is 3, but the run has reached 24"),
    ],
)
def test_case_30_a_changed_run_is_refused_with_the_difference(
    finished, capsys, setting, difference
):
    before = Path("run/experiment.ini").read_text(), set(Path("run").rglob("*"))
    assert difference in fails(capsys, *TRAIN, "-s", setting)
    assert (Path("run/experiment.ini").read_text(), set(Path("run").rglob("*"))) == before


def test_a_corpus_that_is_mended_before_the_first_save_gets_its_own_vocabulary(
    untrained, capsys, write
):
    whole = {name: Path(name).read_text("utf-8") for name in ("train.en", "train.de")}
    write("train.en", "a\n"), write("train.de", "\n")
    assert "nothing to train on" in fails(capsys, *TRAIN, "-s", "epochs=0")
    for name, text in whole.items():
        write(name, text)
    succeeds(capsys, *TRAIN, "-s", "epochs=0")
    assert len(Subwords(*Path("run/derived").glob("*.model"))) > 500


def test_overwrite_output_dir_restarts_only_a_run_that_is_over(finished, capsys):
    arguments = *TRAIN, "-s", "overwrite_output_dir=True", "--init"
    results = Path("run/results.json").rename("results.json")
    assert "Moved" not in succeeds(capsys, *arguments)
    results.rename("run/results.json")
    assert "Moved the earlier run" in succeeds(capsys, *arguments)


def test_case_37_lost_subwords_are_never_trained_again(finished, capsys):
    next(Path("run/derived").glob("*.model")).unlink()
    assert "is gone, and the weights depend on it" in fails(capsys, *TRAIN)


def test_a_reader_writes_nothing(finished):
    before = {path: path.stat().st_mtime_ns for path in Path().rglob("*")}
    assert len(nmexp.load("run").translate(["The dog."])) == 1
    assert {path: path.stat().st_mtime_ns for path in Path().rglob("*")} == before


def test_fine_tuning_starts_from_a_whole_run_or_a_part_and_shares_its_corpus(finished, capsys):
    def changed_parts(*settings):
        log = succeeds(capsys, *TRAIN, "-f", *(f"--set={s}" for s in ("output=tuned", *settings)))
        assert "Encoding" not in log and "subword model" not in log
        tuned = Checkpoint(Path("tuned/variables.data.final")).arrays()
        return {key.split("/")[0] for key in start if not np.array_equal(start[key], tuned[key])}

    start = Checkpoint(Path("run/variables.data.0")).arrays()
    parts, quick = {key.split("/")[0] for key in start}, ("max_steps=1", "val_dataset=None")
    whole = "initial_variables=run/variables.data.0"
    assert changed_parts(whole, "trainer.var_scopes=[state]", *quick) == {"state_split"}
    one = "encoder.load_checkpoint=run/variables.data.0", "encoder.save_checkpoint=saved"
    one += ("second_encoder.save_checkpoint=None",)
    assert changed_parts(*one, "trainer.frozen=[<encoder>]", *quick) == parts - {"encoder"}
    assert {key.split("/")[0] for key in Checkpoint(Path("saved")).arrays()} == {"encoder"}
    error = fails(capsys, *TRAIN, "-s", "output=bad", "-s", whole, "-s", "vocabulary.size=300")
    assert "Training cannot start from" in error and "vocabulary was" in error


def test_a_job_that_asks_for_a_gpu_fails_without_one(untrained, capsys, monkeypatch):
    monkeypatch.setenv("SLURM_JOB_GPUS", "0")
    monkeypatch.setattr("nmexp.nn.devices.GPUS", [])
    assert "asked for a GPU (SLURM_JOB_GPUS is set)" in fails(capsys, *TRAIN)
