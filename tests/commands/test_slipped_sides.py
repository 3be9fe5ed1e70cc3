import re
from pathlib import Path

import pytest

from benchmarks.slips import slipped
from nmexp.experiment import text_checks
from nmexp.files import write_lines
from tests.toy import experiment, fails, lines_of, succeeds


def slip(start=1500, stop=3000):
    write_lines(Path("train.de"), slipped(lines_of("train.de"), start, stop, -1))


def line_named(message, file="train.en"):
    return int(re.search(rf"slip apart near line ([\d,]+) of {file}", message)[1].replace(",", ""))


@pytest.mark.parametrize("name", ["check", "train"])
def test_sides_that_slip_apart_are_refused_with_the_line(untrained, capsys, name):
    slip()
    message = fails(capsys, name, "toy.ini")
    assert line_named(message) == pytest.approx(1501, abs=3)
    assert "1 line too early in train.de" in message and "check_slips=False in [train]" in message
    assert not Path("run").exists()


def test_the_check_can_be_switched_off(untrained, capsys):
    slip()
    succeeds(capsys, "check", "toy.ini", "-s", "train.check_slips=False")


def test_a_missing_line_is_found_where_the_counts_differ(untrained, capsys):
    lines = lines_of("train.de")
    write_lines(Path("train.de"), lines[:700] + lines[701:])
    message = fails(capsys, "check", "toy.ini")
    assert "has 2,999" in message and line_named(message) == pytest.approx(701, abs=3)


def test_a_slip_is_placed_in_its_own_shard(untrained, capsys):
    slip()
    for language in ("en", "de"):
        lines = lines_of(f"train.{language}")
        write_lines(Path(f"1.{language}"), lines[:1000])
        write_lines(Path(f"2.{language}"), lines[1000:])
    message = fails(capsys, "check", "toy.ini", "-s", 'train.data=["?.en", "?.de"]')
    assert line_named(message, "2.en") == pytest.approx(501, abs=3)


def test_a_series_that_the_model_does_not_read_may_be_unrelated(untrained, capsys):
    write_lines(Path("other"), sorted(lines_of("train.de")))
    series = 'train.series=["source", "other", "target"]'
    others = (f'{each}.series=["source", "target"]' for each in ("val", "synthetic_test"))
    settings = [f"--set={each}" for each in (series, *others)]
    succeeds(
        capsys, "check", "toy.ini", *settings, '--set=train.data=["train.en", "other", "train.de"]'
    )
    message = fails(
        capsys, "check", "toy.ini", *settings, '--set=train.data=["train.en", "train.de", "other"]'
    )
    assert "do not match those of other" in message


def test_a_stored_run_is_not_refused_unless_it_is_trained_afresh(untrained, capsys, write):
    slip()
    write("run/variables.data.last", "")
    succeeds(capsys, "check", "toy.ini")
    assert "slip apart" in fails(capsys, "train", "toy.ini", "--overwrite")


def test_a_large_corpus_is_read_once_until_it_changes(untrained, capsys, monkeypatch):
    surveys, survey = [], text_checks.survey
    monkeypatch.setattr(text_checks, "CACHED_FROM_BYTES", 0)
    monkeypatch.setattr(text_checks, "survey", lambda *given: surveys.append(1) or survey(*given))
    for _ in range(2):
        text_checks.check_texts(experiment())
    slip()
    first, second = (fails(capsys, "check", "toy.ini") for _ in range(2))
    assert "slip apart" in first and first == second and len(surveys) == 2


def test_a_few_slipped_lines_in_a_large_corpus_do_not_stop_it(untrained, capsys):
    for name in ("train.en", "train.de"):
        write_lines(Path(name), lines_of(name) * 40)
    slip(1500, 1520)
    assert line_named(succeeds(capsys, "check", "toy.ini")) == pytest.approx(1501, abs=3)
