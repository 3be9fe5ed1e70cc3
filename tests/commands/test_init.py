import re
from pathlib import Path

import pytest

from nmexp.catalog import CATALOG
from nmexp.config import read_config
from nmexp.experiment.experiment import Experiment
from nmexp.scaffold.corpus import Measures
from nmexp.scaffold.experiment import _settings
from tests.toy import fails, lines_of, succeeds

CORPUS = "--source", "train.en", "--target", "train.de"


def test_no_held_out_sentence_is_trained_on_and_no_other_pair_is_lost(untrained, capsys):
    for name in ("train.en", "train.de"):
        Path(name).write_text(Path(name).read_text("utf-8") * 2 + "\n", "utf-8")
    succeeds(capsys, "init", "new", *CORPUS)
    train, val, test = (
        list(
            zip(
                *(lines_of(f"new/data/{split}.{side}") for side in ("source", "target")),
                strict=True,
            )
        )
        for split in ("train", "val", "test")
    )
    held = {source for source, _ in val + test}
    assert len(held) == 2 * len(val) == 2 * (len(set(lines_of("train.en")) - {""}) // 20)
    pairs = list(zip(lines_of("train.en"), lines_of("train.de"), strict=True))
    assert train == [pair for pair in pairs if pair[0] and pair[0] not in held]
    assert set(val + test) <= set(pairs)


@pytest.mark.parametrize("corpus", [CORPUS, ()])
def test_the_file_is_right_from_any_folder_whatever_its_name(
    untrained, capsys, monkeypatch, corpus
):
    folder = untrained / 'my {1} "50%" [é]'
    succeeds(capsys, "init", folder, *corpus)
    monkeypatch.chdir("/")
    config = read_config(folder / "experiment.ini", CATALOG)
    experiment = Experiment.to_train(config)
    assert experiment.directory.path == folder / "run" and not config.warnings
    assert experiment.main.validation_sets[0].count_lines() > 100


def test_the_model_grows_with_the_corpus_and_fits_its_script():
    small, large = (_settings(Measures(pairs, 9, 60, 1.2, 90)) for pairs in (900, 5_000_000))
    assert small["size"].width < large["size"].width and small["steps"] < large["steps"]
    chinese = _settings(Measures(900, 9, 60, 3.0, 3000))
    assert chinese["pieces"] > 3000 and chinese["factor"] > small["factor"]


def test_bad_input_is_refused_and_leaves_nothing(untrained, capsys, write):
    write("short", "a\nb\n")
    write("latin", "für\n".encode("latin-1"))
    for arguments, message in [
        (("--source", "train.en"), "both --source and --target"),
        (("--source", "train.en", "--target", "val.de"), r"train.en has 3,000 lines, but val.de"),
        (("--source", "short", "--target", "short"), "at least 40 are needed"),
        (("--source", "latin", "--target", "latin"), "latin:1: byte 0xfc"),
        (("--source", "trian.en", "--target", "train.de"), "Did you mean train.en"),
    ]:
        assert re.search(message, fails(capsys, "init", "new", *arguments))
    assert not Path("new").exists()
    succeeds(capsys, "init", "new")
    assert "exists already" in fails(capsys, "init", "new", *CORPUS)
