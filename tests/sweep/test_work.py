"""Sweeps that train and decode."""

import os
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

from nmexp.cli import main
from nmexp.network.checkpoint import Checkpoint
from nmexp.records import Results, Sweep, read_curves
from nmexp.runtime.litert import LiteBackend
from tests import toy
from tests.jobs.mock import MockScheduler, wait_until
from tests.toy import fails, lines_of, succeeds

BEAM_ONLY = """trained=["run"]
[main]
runners=[<beam>]
evaluation=[("beam", "target", evaluators.BLEU)]
[synthetic_test]
outputs=[("beam", "run/test.beam")]
"""
GREEDY_ONLY = """[main]
runners=[<greedy>]
evaluation=[("greedy", "target", evaluators.BLEU)]
val_dataset=None
[synthetic_test]
outputs=None
"""


@pytest.fixture
def in_this_process(monkeypatch):
    """Each model's worker, which spares it the imports."""

    class Worker:
        def __init__(self, command, **options):
            self.wait = lambda: main(command[1:])

        def __enter__(self):
            return self

        def __exit__(self, *error):
            pass

    monkeypatch.setattr("nmexp.sweep.launch.Popen", Worker)
    monkeypatch.setattr("nmexp.sweep.launch.stop_with_parent", lambda: None)


def results():
    return {cell.name: cell.results(Path("out")) for cell in Sweep.read(Path("out")).cells}


@pytest.mark.usefixtures("copied", "in_this_process")
def test_a_decoding_grid_runs_the_network_once_and_equals_single_runs(
    sweep_file, capsys, monkeypatch
):
    run, sentences = LiteBackend.run, []
    monkeypatch.setattr(
        LiteBackend,
        "run",
        lambda own, ids, read: sentences.append(len(ids[0])) or run(own, ids, read),
    )
    axes = "[axis b]\nbeam.beam_size=[1, 6]\n[axis m]\nbeam.prune_margin=[0.5, None]"
    before = Path("run/test.beam").read_bytes(), Path("run/results.json").read_bytes()
    succeeds(capsys, "sweep", sweep_file(BEAM_ONLY + axes), "-s", "inspected_sentences=0")
    assert sum(sentences) == toy.SIZES["val"] + toy.SIZES["test"] + 1  # One warms up.
    assert (Path("run/test.beam").read_bytes(), Path("run/results.json").read_bytes()) == before

    for weights in Path("run/derived").glob("weights-*"):
        weights.unlink()
    Path("again.ini").write_text(toy.DATASETS.replace('("greedy", "again.greedy"), ', ""))
    seen = set()
    for cell in Path("out/cells").iterdir():
        succeeds(capsys, "run", cell / "experiment.ini", "again.ini")
        (output,) = Results.read(cell).outputs
        assert lines_of(cell / output.translations) == lines_of("again.beam")
        assert lines_of(cell / "outputs/synthetic_test/test.beam") == lines_of("again.beam")
        assert output.batched_milliseconds is None
        seen.add(tuple(lines_of("again.beam")))
    assert len(seen) > 2


@pytest.mark.usefixtures("copied", "in_this_process")
def test_a_sweep_goes_past_failures_and_then_does_only_what_is_left(sweep_file, listed, capsys):
    Path("other.de").write_text("nur eine Zeile\n")
    ini = sweep_file(
        BEAM_ONLY
        + '[beam]\nweights=[0.5, 1]\n[axis x: short]\nsynthetic_test.data=["test.en", "other.de"]\n'
        + "[axis x: impossible]\nbeam.beam_size=0\n[axis x: fine]\n"
    )
    log = fails(capsys, "sweep", ini)
    assert "2 of 3 cells failed" in log and "x=short: [synthetic_test] test.en has 60 lines" in log
    assert [bool(each) for each in results().values()] == [False, False, True]
    assert "x=impossible" in Path("out/report/report.html").read_text("utf-8")

    done = Path("out/cells/x=fine/results.json").stat().st_mtime_ns
    Path("other.de").write_bytes(Path("test.de").read_bytes())
    assert "1 of 3 cells failed" in fails(capsys, "sweep", ini)
    assert Path("out/cells/x=fine/results.json").stat().st_mtime_ns == done
    assert not Path("out/cells/x=short/error.txt").exists()

    Path("other.de").write_text(Path("test.de").read_text("utf-8").upper(), "utf-8")
    assert [state for state, *_ in listed(ini).values()] == ["decode", "cannot run", "finished"]
    assert "differs in main.max_steps" in fails(capsys, "sweep", ini, "-s", "max_steps=5")


@pytest.mark.usefixtures("copied", "in_this_process")
def test_cells_never_mix_two_trainings_or_a_run_with_other_data(sweep_file, listed, capsys):
    ini = sweep_file(BEAM_ONLY + "[beam]\nweights=[0.5, 1]")
    assert listed(ini)["only"][0] == "decode"
    succeeds(capsys, "sweep", ini, "-s", "inspected_sentences=0")
    assert listed(ini, "-s", "inspected_sentences=0")["only"][0] == "finished"
    earliest = min(Path("run").glob("variables.data.?"), key=lambda path: Checkpoint(path).step)
    Path("run/variables.data.best").write_text(earliest.name)
    assert listed(ini, "-s", "inspected_sentences=0")["only"][0] == "decode"

    assert "trained alike" in fails(capsys, "sweep", ini, "-s", 'sweep.trained=["run", "run"]')
    Path("train.de").write_text(Path("train.de").read_text("utf-8").lower(), "utf-8")
    assert "run no longer fits its own files" in fails(capsys, "sweep", ini)


@pytest.mark.usefixtures("untrained")
def test_a_stopped_sweep_resumes_and_trains_what_nmexp_train_does(sweep_file, capsys):
    ini, short = sweep_file("seeds=[7]\n" + GREEDY_ONLY), ["-s", "max_steps=60"]
    command = toy.command_line("sweep", ini, *short, "-s", "logging_period=1")
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as stopped:
        wait_until(lambda: any(Path("out").glob("models/*/curves.jsonl")), 200)
        stopped.send_signal(signal.SIGTERM)
        assert "saved variables.data.last" in stopped.communicate()[1]
    assert stopped.returncode == 75 and results() == {"seed=7": None}

    (model,) = Path("out/models").glob("[0-9a-f]*")
    succeeds(capsys, "sweep", "out", f"--task=models/{model.name}")
    assert results()["seed=7"].settings["main.random_seed"] == "7"
    assert list(read_curves(model)["train/loss"]) == list(range(1, 61))
    alone = [*toy.QUICK, *short, "-s", "random_seed=7", "-s", "val_dataset=None"]
    succeeds(capsys, "train", "toy.ini", *alone)
    ours, theirs = (Checkpoint(p / "variables.data.final").arrays() for p in (model, Path("run")))
    for key, array in theirs.items():
        np.testing.assert_allclose(ours[key], array, atol=1e-4)  # Threads are set once a process.


@pytest.mark.usefixtures("untrained")
def test_a_killed_worker_fails_only_its_own_cells(sweep_file, capsys, monkeypatch):
    Path("dies").write_text("#!/bin/sh\necho >>calls\nkill -9 $$\n")
    Path("dies").chmod(0o755)
    monkeypatch.setattr("nmexp.sweep.launch.installed", lambda name: "./dies")
    assert "seed=2: Its process was killed by signal 9" in fails(
        capsys, "sweep", sweep_file("seeds=[1, 2]")
    )
    assert len(lines_of("calls")) == 2


@pytest.mark.parametrize("kind", ["slurm", "sge"])
@pytest.mark.usefixtures("untrained")
def test_an_array_has_a_task_for_each_model_and_then_reports(kind, sweep_file, capsys, monkeypatch):
    mock = MockScheduler(kind, Path("mock").absolute())
    monkeypatch.setenv("PATH", mock.path + os.pathsep + os.defpath)
    text = f'seeds=[1, 2, 3]\n[cluster]\nscheduler="{kind}"\n[axis b]\nbeam.beam_size=[1, 2]'
    succeeds(capsys, "sweep", sweep_file(text), "--submit")
    (options, array), (_, report) = mock.submitted()
    assert any(each.endswith("1-3") for each in options) and report[-2] == "report"

    taken = []
    monkeypatch.setattr("nmexp.sweep.work.work_on", lambda _, model, signals: taken.append(model))
    for task in "123":
        monkeypatch.setenv("NMEXP_TASK", task)
        succeeds(capsys, *array[array.index("sweep") :])
    assert taken == list(dict.fromkeys(cell.model for cell in Sweep.read(Path("out")).cells))
