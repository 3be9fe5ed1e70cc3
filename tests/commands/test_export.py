import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import nmexp
from nmexp.errors import UserError
from nmexp.network.checkpoint import Checkpoint
from tests.toy import command, fails, lines_of, succeeds


@pytest.mark.parametrize("runner", ["greedy", "beam"])
def test_an_export_translates_like_its_run_without_it_or_tensorflow(
    trained, copied, capsys, runner
):
    succeeds(capsys, "export", "run", "model", "--runner", runner)
    ranked = nmexp.load("run", "beam").n_best(lines_of("test.en"), 3)
    shutil.rmtree("run")
    Path("model").rename("moved")
    done = command("translate", "moved", stdin=Path("test.en").read_bytes())
    assert (done.stdout, done.stderr) == ((trained.run / f"test.{runner}").read_bytes(), b"")
    assert (nmexp.load("moved").n_best(lines_of("test.en"), 3) == ranked) == (runner == "beam")
    script = "import nmexp, sys; nmexp.load('moved').translate(['a']); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script]).split()
    assert not {b"tensorflow", b"keras", b"nmexp.config"} & set(modules)


def test_an_export_never_replaces_a_folders_content(copied, capsys):
    assert "not an empty folder" in fails(capsys, "export", "run", ".")


def test_users_code_is_refused_and_leaves_nothing(copied, capsys, write):
    code = "from nmexp.search import Feature\nclass One(Feature):\n    value = lambda self, _: 1.0"
    write("own_code.py", code)
    with Path("run/experiment.ini").open("a") as ini:
        ini.write("[own]\nextends=<beam>\nfeatures=[own_code.One]\nweights=[1]\n")
    assert "One is Python code" in fails(capsys, "export", "run", "model", "--runner", "own")
    assert not list(Path().glob("*model"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 99}, "has format 99, but this nmexp reads up to"),
        ({"graph": "../test.en"}, "has no file ../test.en"),
        ({"sources": None}, "damaged"),
    ],
)
def test_a_changed_manifest_gets_a_clear_error(copied, capsys, change, message):
    succeeds(capsys, "export", "run", "model")
    manifest = Path("model/model.json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
    with pytest.raises(UserError, match=message):
        nmexp.load("model")


def test_int8_overrides_the_runners_backend(trained, copied, capsys):
    succeeds(capsys, "export", "run", "model", "--runner", "greedy", "--int8")
    (graph,), (beams,) = Path("model").glob("*.tflite"), trained.run.glob("derived/int8*.tflite")
    assert graph.read_bytes() == beams.read_bytes()
    found = nmexp.load("model").translate(lines_of("test.en"))
    assert sum(map(str.__eq__, found, lines_of("run/test.greedy"))) > 50


def test_a_run_that_poses_as_an_export_runs_no_code(copied, capsys):
    ini = copied / "run/experiment.ini"
    trap = '[trap]\nclass=os.mkdir\npath="made"\n[main]\npostprocess=<trap>'
    ini.write_text(ini.read_text("utf-8").replace("[main]", trap), "utf-8")
    assert "model.json: cannot be read" in fails(capsys, "translate", "run/model.json")
    assert not (copied / "made").exists()
    fails(capsys, "translate", "run")  # A run is trusted, as its INI file is.
    assert (copied / "made").exists()


def test_a_checkpoint_is_never_unpickled(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    np.savez(tmp_path / "weights.npz", header=np.array(Trap(), object))
    with pytest.raises(nmexp.UserError, match="not a whole nmexp checkpoint"):
        Checkpoint(tmp_path / "weights.npz")
    assert not (tmp_path / "made").exists()
