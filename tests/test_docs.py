import re
import subprocess
import sys
from pathlib import Path

import pytest

from nmexp.catalog import TARGETS
from nmexp.cli import main
from nmexp.files import write_lines
from tests import toy
from tests.toy import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text("utf-8"))


def run_script(script, folder):
    path = f'PATH="{Path(sys.executable).parent}:$PATH"\n'
    subprocess.run(["bash", "-euo", "pipefail", "-c", path + script], cwd=folder, check=True)


def test_the_commands_of_the_manual_run(tmp_path):
    demo = (ROOT / "experiments/demo.ini").read_text("utf-8")
    small = re.sub(r"sentences=(\d+)0\b", r"sentences=\1", demo)
    small = re.sub(r"max_steps=\d+", "max_steps=5", small).replace("depth=2", "depth=1")
    (tmp_path / "experiments").mkdir()
    (tmp_path / "experiments/demo.ini").write_text(small, "utf-8")
    (tmp_path / "experiments/demo-datasets.ini").symlink_to(ROOT / "experiments/demo-datasets.ini")
    (tmp_path / "experiments/ablation.ini").write_text(blocks("sweeps.md", "ini")[0], "utf-8")
    pages = "training.md", "translating.md", "sweeps.md"
    run_script("".join(block for page in pages for block in blocks(page, "sh")), tmp_path)
    (program,) = blocks("translating.md", "python")
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    assert (tmp_path / "scores.json").exists() and (tmp_path / "exported/model.json").exists()


def test_the_tutorial_runs(tmp_path):
    toy.write_experiment(tmp_path)
    for language in ("en", "de"):
        write_lines(
            tmp_path / f"corpus.{language}", toy.lines_of(tmp_path / f"train.{language}")[:200]
        )
    begin, *rest = blocks("tutorial.md", "sh")
    run_script(begin, tmp_path)
    ini = tmp_path / "first/experiment.ini"
    small = re.sub(r"\nmax_steps=\d+", "\nmax_steps=40", ini.read_text("utf-8"))
    ini.write_text(small.replace("depth=2", "depth=1").replace('"int8"', '"tensorflow"'), "utf-8")
    (tmp_path / "first/ablation.ini").write_text(blocks("tutorial.md", "ini")[0], "utf-8")
    run_script("".join(rest), tmp_path)
    assert len(toy.lines_of(tmp_path / "beam.txt")) == 10
    assert len(list(tmp_path.glob("first/ablation/cells/*/results.json"))) == 4
    assert (tmp_path / "first/ablation/report/report.html").exists()


def test_the_reference_is_what_the_signatures_say(capsys):
    assert main(["reference"]) == 0
    stored = (ROOT / "docs/reference.md").read_text("utf-8")
    assert capsys.readouterr().out == stored, "Run: nmexp reference > docs/reference.md"
    assert "Did you mean decoders.CTCDecoder?" in toy.fails(capsys, "reference", "CTCDecoder")


def test_every_class_is_documented():
    manual = "".join(page.read_text("utf-8") for page in PAGES if page.name != "reference.md")
    classes = [names[0] for target, names in TARGETS.items() if not target.split(":")[1].isupper()]
    assert [name for name in classes if f"`{name}`" not in manual] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
