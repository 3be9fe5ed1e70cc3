"""The estimate under a budget, and its temporary files."""

import resource
import sys
import tracemalloc
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nmexp.cli import main
from nmexp.data.derived import DerivedFiles
from nmexp.data.vocabulary import WordList
from nmexp.errors import SettingError, UserError
from nmexp.files import write_lines
from nmexp.lm import arpa, numbering, scratch, smoothing
from nmexp.lm import estimate as estimating
from nmexp.lm.budget import Budget
from nmexp.lm.estimate import estimate
from nmexp.lm.sections import EstimatedLanguageModel
from nmexp.lm.sorting import Sorter
from tests.lm.plain import kneser_ney, read_arpa
from tests.lm.test_estimate import FOUR_LINES, assert_same_model, texts, thresholds


def shrink(patch, chunk_rows, block_bytes):
    for module in (scratch, numbering, smoothing):
        patch.setattr(module, "CHUNK_ROWS", chunk_rows)
    patch.setattr(arpa, "LETTERS_AT_ONCE", 4 * chunk_rows)
    patch.setattr(estimating, "Sorter", lambda files, _: Sorter(files, block_bytes))


def open_files(folder):
    targets = []
    for link in Path("/proc/self/fd").iterdir():
        with suppress(FileNotFoundError):
            targets.append(link.readlink())
    return [target for target in targets if target.parent == folder]


@contextmanager
def files_limited_to(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@settings(max_examples=40)
@given(texts, thresholds, st.sampled_from([1, 3, 16]), st.sampled_from([100, 300, 2000]))
def test_tiny_blocks_give_the_same_file(tmp_path_factory, text, prune, chunk_rows, block_bytes):
    whole, in_blocks = (tmp_path_factory.getbasetemp() / name for name in ("whole", "in_blocks"))
    estimate(text, whole, order=len(prune), prune=prune)
    with pytest.MonkeyPatch.context() as patch:
        shrink(patch, chunk_rows, block_bytes)
        estimate(text, in_blocks, order=len(prune), prune=prune)
    assert_same_model(read_arpa(in_blocks), kneser_ney(text, prune), 1e-6)
    assert in_blocks.read_bytes() == whole.read_bytes()


def test_memory_does_not_grow_with_the_text(tmp_path, monkeypatch):
    block_bytes, random = 200_000, np.random.default_rng(0)
    shrink(monkeypatch, 512, block_bytes)

    def peak(lines):
        text = (map(str, random.integers(0, 300, 30).tolist()) for _ in range(lines))
        tracemalloc.start()
        try:
            estimate(text, tmp_path / "lm.arpa", order=3)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    short, long = peak(500), peak(3000)
    assert long < short + 50_000
    assert long < 2 * block_bytes


def test_the_command_takes_a_budget_and_a_folder(tmp_path, write, capsys):
    command = ["lm", str(write("text", "a b\n")), "--output", str(tmp_path / "lm.arpa")]
    assert main([*command, "--memory", "1M"]) == 1
    assert "at least 200M" in capsys.readouterr().err
    assert main([*command, "--temp-dir", str(tmp_path / "absent")]) == 1
    assert "absent: cannot hold" in capsys.readouterr().err


@pytest.mark.parametrize("same", ["1.5g", "1536M", "1536 MB", "1572864K", "1.5GiB"])
def test_sizes_are_in_powers_of_1024(same):
    assert Budget(same).block_bytes - Budget("1G").block_bytes == 2**29


@pytest.mark.parametrize(
    ("memory", "message"),
    [
        ("199M", "too little.*at least 200M"),
        ("0G", "too little.*at least 200M"),
        *((size, 'not a size.*"2G"') for size in ("", "2", "G", "-1G", "80%", "infG")),
    ],
)
def test_a_bad_budget_is_refused_before_reading(tmp_path, memory, message):
    text = iter(FOUR_LINES)
    with pytest.raises(SettingError, match=f"memory: .*{message}"):
        estimate(text, tmp_path / "lm.arpa", memory=memory)
    assert list(text) == FOUR_LINES
    with pytest.raises(SettingError, match=f"memory: .*{message}"):
        EstimatedLanguageModel(data="text", memory=memory)


def test_a_vocabulary_that_outgrows_the_budget_is_refused(tmp_path):
    text = ([f"{number:0100}"] for number in range(10**6))
    with pytest.raises(UserError, match="distinct tokens, too many for a memory budget of 200M"):
        estimate(text, tmp_path / "lm.arpa", memory="200M")


def test_the_budget_and_the_folder_do_not_name_the_derived_file(tmp_path, write):
    write_lines(tmp_path / "words", WordList.format("abc"))
    data, vocabulary = str(write("text", "a b\nb c\n")), WordList(tmp_path / "words")
    derived = DerivedFiles(tmp_path / "run")
    with pytest.raises(UserError, match="absent: cannot hold"):
        EstimatedLanguageModel(data=data, temp_dir=f"{tmp_path}/absent").file(derived, vocabulary)
    small = EstimatedLanguageModel(data=data, memory="200M", temp_dir=str(tmp_path))
    default = EstimatedLanguageModel(data=data)
    assert small.file(derived, vocabulary) == default.file(derived, vocabulary)


def test_long_lines_are_segmented_a_few_at_a_time(tmp_path, monkeypatch):
    monkeypatch.setattr("nmexp.data.vocabulary.CHARACTERS_AT_ONCE", 8)
    write_lines(tmp_path / "words", WordList.format("abc"))
    lines = iter(["a b c", "c b a", "", "b"])
    assert next(WordList(tmp_path / "words").segment(lines)) == ["a", "b", "c"]
    assert list(WordList(tmp_path / "words").segment(lines)) == [[], ["b"]]


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("is_chosen", [False, True])
@pytest.mark.parametrize("failure", [None, UserError, KeyboardInterrupt])
def test_temporary_files_go_to_their_folder_and_are_removed(
    tmp_path, monkeypatch, is_chosen, failure
):
    def write_arpa(*_):
        assert open_files(folder)
        if failure:
            raise failure

    monkeypatch.setattr(estimating, "write_arpa", write_arpa)
    (folder := tmp_path / "folder").mkdir()
    output = (tmp_path if is_chosen else folder) / "lm.arpa"
    with pytest.raises(failure) if failure else nullcontext():
        estimate(FOUR_LINES, output, temp_dir=folder if is_chosen else None)
    assert not open_files(folder) and not list(folder.iterdir())


@pytest.mark.parametrize(
    ("size", "message"),
    [(100, "temporary files: .*Free some space.*--temp-dir"), (1000, "lm.arpa: .*Free some space")],
)
def test_a_full_disk_is_explained_and_leaves_nothing(tmp_path, caplog, size, message):
    text = [[word * 100 for word in line] for line in FOUR_LINES]
    caplog.set_level("ERROR", "nmexp")  # Captured output is a file too.
    with pytest.raises(UserError, match=message), files_limited_to(size):
        estimate(text, tmp_path / "lm.arpa")
    assert not list(tmp_path.iterdir())


def test_an_output_that_cannot_be_written_is_refused_before_reading(write):
    text = iter(FOUR_LINES)
    with pytest.raises(UserError, match="is a file, not a folder"):
        estimate(text, write("file", "") / "lm.arpa")
    assert list(text) == FOUR_LINES
