"""`nmexp submit` and [cluster], with a mock scheduler."""

import shutil
import subprocess
from pathlib import Path

import pytest

from nmexp.cli import main
from nmexp.jobs.cluster import Cluster, seconds
from nmexp.jobs.job import Job
from nmexp.jobs.schedulers import scheduler_of
from nmexp.jobs.submission import submit
from tests import toy
from tests.jobs.mock import AWKWARD, WARNING
from tests.toy import fails, succeeds

CLUSTER = """
[cluster]
time="1d 12h"
warning="10m"
cpus=4
memory="16G"
gpus=2
partition="long"
account="a b,$c"
options=["-x", "y z"]
"""
TRANSLATE = "submit", "run", "--translate", "test.en", "out", "--parts", "3"


@pytest.fixture
def choose(mock):
    """An experiment lies in the working directory, and this option names the mock scheduler."""
    Path("toy.ini").write_text(toy.INI + CLUSTER)
    for split in toy.SIZES:
        for language in ("en", "de"):
            Path(f"{split}.{language}").write_text("one\ntwo\nthree\n")
    return f"--set=cluster.scheduler={mock.kind}"


@pytest.fixture
def with_run(trained, choose):
    shutil.copytree(trained.run, "run")


def test_the_section_becomes_the_schedulers_options(mock, choose, capsys):
    succeeds(capsys, "submit", "toy.ini", choose, "-s", "cluster.cpus=8")
    ((options, _),) = mock.submitted()
    log = str(Path.cwd()).replace("%", "%%") + "/run/jobs/nmexp-train-run-%j.log"
    expected = {
        "slurm": f"--parsable|--job-name=nmexp-train-run|--output={log}|--export=ALL"
        "|--time=36:00:00|--signal=B:USR2@600|--nodes=1|--ntasks=1|--cpus-per-task=8|--mem=16G"
        "|--gres=gpu:2|--partition=long|--account=a b,$c|-x|y z",
        "sge": "-terse|-N|nmexp-train-run|-wd|/|-o|/dev/null"
        "|-l|h_rt=36:00:00,s_rt=35:50:00,mem_free=16G,gpu=2|-q|long|-A|a b,$c|-pe|smp|8|-x|y z",
    }
    assert options == expected[mock.kind].split("|")


def test_text_and_the_run_directory_survive_a_requeue(mock, choose, capsys, monkeypatch):
    monkeypatch.setenv("PLACE", AWKWARD)
    monkeypatch.setattr("time.strftime", lambda *_: "monday")
    given = [choose, '--set=output="{PLACE}/{TIME}"', "--set=test_datasets=[]"]
    given += [f"--set=name={AWKWARD}", "--set=cluster.max_requeues=1"]
    succeeds(capsys, "submit", "toy.ini", "-f", *given)
    ((_, job),) = mock.submitted()
    keys = {"signals": [WARNING[mock.kind]], "cwd": "/", "PLACE": "changed by the node"}
    assert mock.requeues(*job, **keys) and not mock.requeues(*job, restarts=1, **keys)
    resume = ["train", str(Path("toy.ini").absolute()), *given]
    assert mock.calls("nmexp") == [[*resume, "--overwrite", "--init"], resume, resume]
    assert mock.calls("nmexp-context") == [[str(Path.cwd()), "monday", "1", AWKWARD]] * 3
    assert Path(AWKWARD, "monday/jobs/nmexp-train-monday-7.log").read_text().count("saved") == 2


def test_a_job_reads_the_time_that_was_pinned(untrained, monkeypatch):
    monkeypatch.setenv("NMEXP_TIME", "monday")
    assert toy.experiment('output="runs/{TIME}"').directory.path == Path("runs/monday")


def test_a_translation_is_a_chain_that_writes_the_output(mock, choose, with_run, capsys):
    assert main([*TRANSLATE, choose, "-s", "cluster.gpus=1", "-s", "cluster.max_parallel=2"]) == 0
    assert capsys.readouterr().out == "43\n"
    (_, split), (array, part), (last, merge) = mock.submitted()
    if mock.kind == "slurm":
        assert {"--dependency=afterany:41", "--array=1-3%2", "--gres=gpu:1"} <= set(array)
    else:
        assert array[:2] == ["-hold_jid", "41"] and array[-4:] == ["-t", "1-3", "-tc", "2"]
    assert "42" in "".join(last[:2]) and not {"--gres=gpu:1", "gpu=1"} & set(last)
    for job, task in [(split, None), (part, 1), (part, 2), (part, 3), (merge, None)]:
        assert mock.run(*job, task=task, cwd="/")[0] == 0
    assert Path("out").read_text() == ">one\n>two\n>three\n"


def test_a_dry_run_writes_nothing_and_prints_the_same_commands(mock, choose, with_run, capsys):
    commands = [["submit", "toy.ini", "-s", "output=new", "-s", "test_datasets=[]"], TRANSLATE]
    before = set(Path().rglob("*"))
    assert [main([*each, choose, "--dry-run"]) for each in commands] == [0, 0]
    assert set(Path().rglob("*")) == before and mock.submitted() == []
    subprocess.run(["bash", "-ec", capsys.readouterr().out], check=True)
    printed = mock.submitted()
    for notes in mock.folder.glob("*.notes"):
        notes.unlink()
    assert [main([*each, choose]) for each in commands] == [0, 0]
    assert mock.submitted() == printed and len(printed) == 4


def test_a_refused_job_takes_back_those_before_it(mock, choose, with_run, capsys, monkeypatch):
    monkeypatch.setenv("REFUSE", "3")
    assert "did not accept" in fails(capsys, *TRANSLATE, choose)
    assert mock.calls("scancel") + mock.calls("qdel") == [["42", "41"]]


def test_tuning_takes_its_resources_from_the_run(mock, choose, with_run, capsys):
    with Path("run/experiment.ini").open("a") as stored:
        stored.write(CLUSTER)
    succeeds(capsys, "submit", "run", "--tune", "--runner", "beam", choose)
    ((options, job),) = mock.submitted()
    assert "36:00:00" in "".join(options) and mock.run(*job)[0] == 0
    assert mock.calls("nmexp") == [["translate", str(Path("run").absolute()), "--runner=beam"]]


@pytest.mark.parametrize("mock", ["slurm"], indirect=True)
def test_an_export_takes_its_resources_from_the_command_line(mock, choose, with_run, capsys):
    succeeds(capsys, "export", "run", "model")
    arguments = "submit", "model", "--translate", "test.en", "out", choose
    assert "Did you mean cpus?" in fails(capsys, *arguments, "-s", "cluster.cpu=3")
    succeeds(capsys, *arguments, "-s", "cluster.cpus=3")
    assert {"--array=1-10", "--cpus-per-task=3"} <= set(mock.submitted()[1][0])


def test_any_command_can_be_an_array(mock):
    command, cluster = ["bash", "-c", 'echo "$NMEXP_TASK"'], Cluster(scheduler=mock.kind)
    assert submit([Job(name="a/b", command=command, cluster=cluster, logs=Path(), tasks=2)])
    mock.run(*mock.submitted()[0][1], task=2)
    assert Path("nmexp-a_b-7_2.log").read_text() == "2\n"


@pytest.mark.parametrize("mock", ["sge"], indirect=True)
def test_mistakes_are_found_before_anything_is_submitted(mock, choose, with_run, capsys):
    Path("busy.nmexp-parts").mkdir()
    for arguments, message in [
        ("toy.ini -s encoder.dept=1", "Did you mean depth?"),
        ("toy.ini -s cluster.nodes=2", "only Slurm"),
        ("toy.ini -s name=a\nb", "line break"),
        ("toy.ini --parts 2", "goes with --translate"),
        ("run", "give an INI file"),
        (". --tune", "not a run directory"),
        ("run --tune --runner bean", "Did you mean beam?"),
        ("run --tune -s beam.beam_size=2", "only -s cluster."),
        ("run --translate none out", "none is not a file"),
        ("run --translate test.en test.en", "is an input"),
        ("run --translate test.en run/experiment.ini", "run's own files"),
        ("run --translate test.en busy", "unfinished translation"),
        ("run --translate test.en out --parts 0", "at least 1"),
    ]:
        assert message in fails(capsys, "submit", choose, *arguments.split(" "))
    assert mock.submitted() == []


@pytest.mark.parametrize("mock", ["slurm"], indirect=True)
def test_check_and_train_know_the_section(choose, capsys):
    assert "cluster" not in succeeds(capsys, "check", "toy.ini", "-s", "cluster.time=2:00:00")
    assert "cluster" not in succeeds(capsys, "train", "toy.ini", "--init", "-s", "cluster.gpus=3")
    assert "gpus=3" in toy.lines_of("run/experiment.ini")
    wrong = ["time=1:30", "memory=16", "queue=short", "options=[long]"]
    errors = fails(capsys, "check", "toy.ini", *(f"--set=cluster.{each}" for each in wrong))
    assert all(f"[cluster] {each.partition('=')[0]}: " in errors for each in wrong)
    assert "shorter than time" in fails(capsys, "check", "toy.ini", "-s", "cluster.time=10m")
    both = fails(capsys, "check", "toy.ini", "-s", "cluster.gpu=1", "-s", "encoder.dept=1")
    assert "Did you mean gpus?" in both and "Did you mean depth?" in both


def test_durations():
    expected = {"90m": 5400, "1d2h 3s": 93603, "2-01:00:05": 176405, "90": 0, "": 0}
    assert {text: seconds(text) for text in expected} == expected
    assert [Cluster(time=time).warning_seconds for time in (None, "2m", "2h")] == [300, 30, 300]


def test_the_scheduler_is_detected(untrained, capsys, monkeypatch):
    monkeypatch.setenv("PATH", str(untrained))
    Path("qsub").touch(0o755)
    assert "Neither Slurm nor Grid Engine" in fails(capsys, "submit", "toy.ini")
    assert "not on PATH" in fails(capsys, "submit", "toy.ini", "-s", "cluster.scheduler=slurm")
    for program, submits in [("qconf", "qsub"), ("sbatch", "sbatch")]:
        Path(program).touch(0o755)
        assert scheduler_of(Cluster()).submit == submits
