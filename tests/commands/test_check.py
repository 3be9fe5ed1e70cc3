import re
import subprocess
import sys
from pathlib import Path

import pytest

from nmexp.catalog import CATALOG
from tests.toy import ROOT, fails, succeeds

DEMO = (ROOT / "experiments/demo.ini").read_text()


def with_bases(ini):
    text = ini.read_text("utf-8")
    bases = re.findall(r'^extends="(.*)"', text, re.MULTILINE)
    return text + "".join(with_bases(ini.parent / base) for base in bases)


def test_every_catalog_name_resolves_and_checking_never_imports_tensorflow():
    script = """import sys
from nmexp.catalog import CATALOG
from nmexp.cli import main
assert all(CATALOG.resolve(name) for name in CATALOG.names)
assert main(["check", sys.argv[1]]) == 0
assert not {"tensorflow", "keras"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script, ROOT / "experiments/demo.ini"], check=True)
    assert "decoders.ctc_decoder.CTCDecoder" in CATALOG.names


@pytest.mark.parametrize(
    "ini", sorted(ROOT.glob("experiments/**/*.ini")), ids=lambda p: f"{p.parent.name}/{p.name}"
)
def test_case_40_every_shipped_file_is_free_of_mistakes(ini, write, tmp_path, capsys):
    for language in ("en", "de", "cs", "ro", "vi", "zh"):
        write(f"cc.{language}.300.vec.gz", "a" + " 0" * 300)
        for split in ("train", "val", "test", "test2016", "mono"):
            write(f"{split}.{language}.gz", language)
    for name in ("run.json", "experiment.ini", "variables.data.final"):
        write(f"teacher/{name}", "")
    for export in ("int8", "1", "2"):
        write(f"teacher-{export}/model.json", "")
    places = {"data": tmp_path, "vectors": tmp_path, "tatoeba": tmp_path}
    places |= dict.fromkeys(
        ["teacher", "reverse", "start", "other", "folds", "neural_lm"], tmp_path / "teacher"
    )
    text = with_bases(ini)
    if "vars.pair=" in text:  # An axis must change something.
        places["data"] = f'"{tmp_path}{{pair:.0}}"'
    used = [name for name in places if name == "data" or re.search(rf"[{{$]{name}\b", text)]
    options = [f"--var={name}={places[name]}" for name in used]
    options += ["--set=sweep.trained=[]"] * ("\ntrained=" in text)
    assert succeeds(capsys, "check", ini, *options) == ""


def test_case_40_all_mistakes_are_listed_with_line_and_nearest_name(write, capsys):
    changes = {
        "max_steps=": ("max_stpes=", "Did you mean max_steps?"),
        "decoders.CTCDecoder": ("decoders.CtcDecoder", "Did you mean decoders.CTCDecoder?"),
        "n_heads=4": ("n_heads=0", "at least 1"),
        "data=[<train_text.de>, <mono_text.de>]": ('data="no-100%#.de"', "no-100%#.de does not"),
    }
    text = DEMO
    for right, (wrong, _) in changes.items():
        text = text.replace(right, wrong)
    report = fails(capsys, "check", write("wrong.ini", text))
    for wrong, hint in changes.values():
        line = text[: text.index(wrong)].count("\n") + 1
        assert re.search(rf"wrong\.ini:{line}: .*{re.escape(hint)}", report), report


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("encoder.n_heads=5", "must divide the width of [input_sequence], which is 32"),
        ("decoder.data_id=traget", "reads a series traget, but this dataset has only"),
        ('evaluation=[("baem", "target", evaluators.BLEU)]', "Did you mean beam?"),
        ("val_dataset=None", "tuning needs [main] val_dataset"),
        ("max_steps=None", "set epochs, max_steps or max_minutes"),
        ("validation_period=soon", "must be a number of batches, or a time"),
        ("beam.weights=[1]", "one number for each feature: summed_lm, token_count"),
        ("beam.backend=int4", "int8"),
        ("output=train.en", "train.en is a file, not a folder"),
        ('synthetic_test.outputs=[("beam", "run/args")]', "one of the run's own files"),
        ('synthetic_test.outputs=[("beam", "a"), ("greedy", "a")]', "already writes other lines"),
        ("lm.order=7", "MAX_ORDER=7"),
        ("lm.data=trian.de", "Did you mean train.de?"),
        ("encoder.name=decoder", "another part is also named decoder"),
    ],
)
def test_sections_that_disagree_stop_every_command_first(untrained, capsys, setting, message):
    for name in ("check", "train"):
        assert message in fails(capsys, name, "toy.ini", "-s", setting)
    assert not Path("run").exists()
