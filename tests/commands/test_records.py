"""What a run keeps for reports, and `nmexp blanks`."""

import re
from itertools import groupby
from pathlib import Path

import numpy as np
import pytest

from nmexp.cli import main
from nmexp.experiment.blanks import blank_ratios, longest_run, measure_blanks
from nmexp.records import Results, add_to_curves, read_curves
from nmexp.search.alignment import Alignment
from tests.toy import lines_of


def test_the_frames_of_an_inspected_sentence_spell_its_translation(trained):
    for output in Results.read(trained.run).outputs:
        assert lines_of(trained.run / output.reference) == lines_of(trained.folder / "test.de")
        assert [each.line for each in output.inspected] == [1, 16, 31, 46]
        for each in output.inspected:
            spelt = "".join(token for token, _ in groupby(each.frames)).replace("▁", " ")
            assert spelt.strip() == lines_of(trained.run / output.translations)[each.line - 1]
            source = "".join(each.source_tokens).replace("▁", " ").strip()
            assert source == lines_of(trained.run / output.source)[each.line - 1]
            assert len(each.frames) == 3 * len(each.source_tokens) and each.milliseconds > 0
            assert each.features.keys() == output.weights.keys()
    assert each.features["token_count"] == sum(1 for token, _ in groupby(each.frames) if token)


def test_curves_survive_a_kill_and_count_repeated_steps_once(tmp_path):
    add_to_curves(tmp_path, 10, {"loss": 3.0})
    add_to_curves(tmp_path, 20, {"loss": 2.5})
    with (tmp_path / "curves.jsonl").open("a") as curves:
        curves.write('{"step": 30, "lo\n')
    add_to_curves(tmp_path, 20, {"loss": 2.0})
    assert read_curves(tmp_path) == {"loss": {10: 3.0, 20: 2.0}}


def test_blank_statistics_of_a_derivation():
    # _ a a _ _ _ b
    derivation = Alignment([0, 1, 1, 1, 1, 1, 2], [c == "_" for c in "_aa___b"], [])
    assert blank_ratios(derivation).tolist() == [1, 2, 3, 4, 5, 2.5]
    assert longest_run(derivation) == 3


def test_the_estimated_delta_follows_the_lengths_of_the_data(copied, capsys):
    blanks = measure_blanks(Path("run"), None)
    assert np.mean(blanks.ratios <= blanks.ratio_at(0.95)) == pytest.approx(0.95, abs=0.02)
    assert main(["blanks", "run", "--figures", "figures"]) == 0
    delta = float(re.search(r"Estimated delta=([\d.]+\d)", capsys.readouterr().out)[1])
    assert delta == pytest.approx(blanks.ratio_at(0.95), abs=0.01)
    # Both sides are about equally long, so a sentence ends with k - 1 blanks for each token.
    assert 1.5 < delta < 6
    assert len(list(Path("figures").glob("*.pdf"))) == 2
