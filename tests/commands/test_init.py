import csv
import io
import lzma
import re
import resource
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from benchmarks.slips import slipped
from nmexp.catalog import CATALOG
from nmexp.cli import main
from nmexp.config import read_config
from nmexp.experiment.experiment import Experiment
from nmexp.experiment.preparation import Preparation
from nmexp.scaffold import MODELS
from nmexp.scaffold.scratch import BUCKETS, Repeats
from nmexp.scaffold.sizing import Measures
from tests.corpora import invented_pairs, json_lines, sgml, text, tmx, tsv
from tests.toy import command_line, fails, lines_of, succeeds

CORPUS = "--source", "train.en", "--target", "train.de"
PAIRS, OTHERS = invented_pairs(200), invented_pairs(40, seed=1)


@pytest.fixture
def init(tmp_path, monkeypatch, capsys):
    """Runs the command in the temporary folder, and returns what it printed."""
    monkeypatch.chdir(tmp_path)

    def init(*arguments, folder="new"):
        status = main(["init", folder, *map(str, arguments)])
        output, log = capsys.readouterr()
        assert status == 0, log
        return output

    return init


def pairs_of(*splits, folder="new"):
    sides = (
        [lines_of(f"{folder}/data/{s}.{side}") for side in ("source", "target")] for s in splits
    )
    return [pair for each in sides for pair in zip(*each, strict=True)]


def written(folder="new", *settings):
    return Experiment.to_train(
        read_config(Path(folder, "experiment.ini"), CATALOG, settings=settings)
    )


def count_of(kind, summary):
    return int(re.search(rf"([\d,]+) {kind}", summary)[1].replace(",", ""))


def swapped(pairs):
    return [pair[::-1] for pair in pairs]


def as_spreadsheet(pairs, delimiter):
    csv.writer(table := io.StringIO(), delimiter=delimiter).writerows(pairs)
    return table.getvalue()


QUOTED = [('say "a", then b', 'sag "a", dann b'), *PAIRS[1:]]
FORMS = {
    "tsv": ("a.tsv", tsv((*pair, "CC-BY 2.0") for pair in QUOTED), "", None),
    "swapped": ("a.tsv.gz", tsv(swapped(QUOTED)), "--columns 2 1", None),
    "ids": ("a", tsv(("7", source, "8", target) for source, target in QUOTED), "", None),
    "header": ("a", tsv([("de", "en"), *swapped(QUOTED)]), "--languages en de", ["en", "de"]),
    "headings": ("a", tsv([("Old", "New"), *QUOTED]), "--columns Old New", None),
    "csv": ("a.csv", as_spreadsheet([("source", "target"), *QUOTED], ","), "", None),
    "semicolons": ("a.csv", as_spreadsheet(QUOTED, ";"), "", None),
    "spreadsheet": ("a.txt", as_spreadsheet(QUOTED, "\t"), "", None),
    "tmx": ("a", tmx(QUOTED).encode("utf-16"), "", ["en", "de"]),
    "regions": ("a", tmx(swapped(QUOTED), ("de-AT", "EN")), "--languages en de", ["en", "de"]),
    "hugging face": ("a", json_lines(QUOTED, within="translation"), "", ["en", "de"]),
    "flat": ("a.xz", lzma.compress(json_lines(swapped(QUOTED), ("tgt", "src")).encode()), "", None),
    "keys": ("a", json_lines([(*p, "x") for p in QUOTED], "abc"), "--columns a b", None),
}


@pytest.mark.parametrize("form", FORMS)
def test_one_file_of_pairs_is_read_in_each_form(init, write, form):
    name, content, options, languages = FORMS[form]
    init("--corpus", write(name, content), *options.split())
    assert sorted(pairs_of("train", "val", "test")) == sorted(QUOTED)
    assert written().main.languages == languages


def test_two_files_may_be_compressed_and_end_in_blank_lines(init, write):
    sources, targets = map(text, zip(*PAIRS, strict=True))
    source = write("a.en.xz", lzma.compress(f"{sources}\n\n".encode()))
    assert (
        count_of("pairs from", init("--source", source, "--target", write("a.de.gz", targets)))
        == 200
    )
    assert sorted(pairs_of("train", "val", "test")) == sorted(PAIRS)


def test_the_splits_share_neither_side_and_no_other_pair_is_lost(init, write):
    synonyms = [(f"{source} too", target.upper()) for source, target in PAIRS[::2]]
    synonyms += [(source.replace(" ", "  "), f"{target} auch") for source, target in PAIRS[1::2]]
    summary = init("--corpus", write("a", tsv(PAIRS + synonyms)))

    def sentences(pairs):
        return {" ".join(side.lower().split()) for pair in pairs for side in pair}

    held = pairs_of("val", "test")
    assert len(sentences(held)) == 2 * len(held) == 4 * (300 // 20)
    kept = [pair for pair in PAIRS + synonyms if sentences([pair]).isdisjoint(sentences(held))]
    assert pairs_of("train") == kept and count_of("that overlap", summary) == len(held)


def test_both_directions_get_the_same_splits(init, write):
    init("--corpus", path := write("a", tsv(PAIRS)))
    init("--corpus", path, "--columns", 2, 1, folder="back")
    assert pairs_of("test") == swapped(pairs_of("test", folder="back"))


def test_bad_pairs_are_dropped_and_counted_unless_they_are_to_be_kept(init, write):
    blanks, copies = [("a", " "), ("", ""), ("\u00a0", "b")], [("a b", "a b"), ("c", "c")]
    odd = [("Yes.", "ja" * 70), *PAIRS[:4]]
    arguments = "--corpus", write("a", tsv(PAIRS + blanks + copies + odd))
    arguments += (
        "--test",
        write("t", tsv(OTHERS[:20])),
        "--validation",
        write("v", tsv(OTHERS[20:])),
    )
    summary = init(*arguments)
    kinds = "with a blank", "whose target is a copy", "with an absurd", "duplicates"
    assert [count_of(kind, summary) for kind in kinds] == [3, 2, 1, 4]
    assert "ratio, first at line 206 of" in summary and pairs_of("train") == PAIRS
    init(*arguments, "--keep", "copies", "ratios", "duplicates", folder="all")
    assert pairs_of("train", folder="all") == PAIRS + copies + odd
    init(*arguments, "--languages", "en", "en", folder="editing")
    assert pairs_of("train", folder="editing") == PAIRS + copies


def test_repeats_are_found_across_many_blocks(tmp_path):
    hashes = np.random.default_rng(0).integers(-500, 500, (3 * BUCKETS + 1, 5))
    repeats = Repeats(tmp_path / "hashes")
    for at, block in enumerate(hashes):
        repeats.add(block, np.arange(5) + 5 * at)
    listed = hashes.ravel().tolist()
    expected = [at for at, each in enumerate(listed) if listed.index(each) < at]
    assert sorted(np.concatenate(list(repeats.rows()))) == expected


def test_own_test_sets_stay_whole_and_nothing_that_overlaps_them_is_trained_on(init, write):
    test = [(PAIRS[0][0], "neu"), ("new", PAIRS[1][1].upper()), ("blank", ""), *OTHERS[:5]]
    sides = zip(("srcset", "refset"), zip(*test, strict=True), strict=True)
    validation = [PAIRS[2], ("other", "neu"), *OTHERS[5:10]]
    summary = init(
        *("--corpus", write("a", json_lines(PAIRS))),
        *("--test", *(write(kind, sgml({"d": lines}, kind)) for kind, lines in sides)),
        *("--validation", write("v", tmx(swapped(validation), ("de", "en")))),
        *("--monolingual", write("m", "Neu\n\nanders\n"), write("n.gz", text(OTHERS[5][1:]))),
    )
    assert (pairs_of("test"), pairs_of("val")) == (test, [PAIRS[2], *OTHERS[5:10]])
    assert pairs_of("train") == PAIRS[3:] and count_of("that overlap the val", summary) == 3
    assert "but for 1 that overlap the test set" in summary
    assert lines_of("new/data/mono.target") == ["anders"] and "1 blank ones and 2 that" in summary
    assert written().main.runners[1].language_model.data[1].endswith("mono.target")


def test_a_set_that_is_not_given_is_held_out(init, write):
    init("--corpus", write("a", tsv(PAIRS)), "--test", write("t", tsv(OTHERS) + "\n"))
    assert pairs_of("test") == OTHERS and len(pairs_of("val")) == 10
    assert sorted(pairs_of("train", "val")) == sorted(PAIRS)


def test_a_short_slip_is_dropped_and_a_long_one_is_refused(init, write, capsys):
    sources, targets = map(list, zip(*(pairs := invented_pairs(2000)), strict=True))

    def slipping(start, stop):
        return write("a", tsv(zip(sources, slipped(targets, start, stop, 2), strict=True)))

    summary = init("--corpus", slipping(500, 600))
    assert re.search(r"near line (499|50\d) of .* 2 lines too late", summary)
    kept = pairs_of("train", "val", "test")
    assert (
        set(kept) < set(pairs) and len(kept) == 2000 - count_of("where the sides", summary) > 1880
    )
    assert "near line 1,00" in fails(capsys, "init", "long", "--corpus", slipping(1001, 2000))
    own = "--corpus", write("b", tsv(PAIRS)), "--test", slipping(1001, 1050)
    assert "near line 1,00" in fails(capsys, "init", "long", *own)
    init("--corpus", slipping(1001, 2000), "--keep", "slips", folder="long")
    succeeds(capsys, "check", "long/experiment.ini")


@pytest.mark.parametrize("corpus", [(), *((*CORPUS, "--model", each) for each in MODELS)])
def test_the_file_is_right_from_any_folder_whatever_its_name(
    untrained, capsys, monkeypatch, corpus
):
    folder = untrained / 'my {1} "50%" [é]'
    succeeds(capsys, "init", folder, *corpus)
    monkeypatch.chdir("/")
    experiment = written(folder)
    assert experiment.directory.path == folder / "run" and not experiment.config.warnings
    assert experiment.main.validation_sets[0].count_lines() > 100
    kind = type(experiment.main.decoders[0]).__name__
    assert kind.lower() == f"{corpus[-1] if corpus else 'ctc'}decoder"
    assert sorted(each.name for each in folder.iterdir()) == ["data", "experiment.ini"]


def test_the_model_grows_with_the_corpus():
    small, large = (Measures(pairs, 1000, 15, 17, 3) for pairs in (900, 5_000_000))
    assert small.size.width < large.size.width and small.steps(15) < large.steps(15)


def share_that_training_keeps():
    lossless = "vocabulary.byte_fallback=True", "vocabulary.normalization=identity"
    (pairs,) = Preparation(written("new", *lossless)).pairs
    return sum(pairs.rows) / len(pairs_of("train"))


def test_the_vocabulary_and_the_split_factor_fit_a_script_of_many_rare_characters(init, write):
    draws = np.random.default_rng(0)
    targets = ("".join(map(chr, draws.integers(0x4E00, 0x5800, 2 * len(s)))) for s, _ in PAIRS)
    init("--corpus", write("a", tsv(zip((s for s, _ in PAIRS), targets, strict=True))))
    assert share_that_training_keeps() > 0.99


@pytest.mark.parametrize("columns", [(1, 2), (2, 1)])
def test_the_split_factor_fits_english_and_chinese_either_way(init, shared, columns):
    init("--corpus", shared / "data/tatoeba/en-zh.tsv.gz", "--columns", *columns)
    assert share_that_training_keeps() > 0.99


def test_bad_input_is_refused_and_leaves_nothing(untrained, capsys, write):
    write("short", "a\tb\nc\td\n")
    write("empty", "")
    write("titled", tsv([("My corpus", ""), ("de", "en"), *PAIRS]))
    write("latin", "für\n".encode("latin-1"))
    write("en-de.tsv", tsv(PAIRS))
    write("memory", tmx(PAIRS))
    write("three", json_lines([(*pair, "x") for pair in PAIRS], ("en", "de", "fr")))
    for arguments, message in [
        ("--source train.en", "both --source and --target"),
        ("--model transformer", "--model needs --corpus"),
        ("--source train.en --target val.de", "train.en has 3,000 lines, but val.de"),
        ("--corpus short", "at least 40 are needed"),
        ("--corpus empty", "empty is empty"),
        ("--corpus titled", "titled:2: this looks like the header"),
        ("--source latin --target short", "latin:1: byte 0xfc"),
        ("--source trian.en --target train.de", "Did you mean train.en"),
        ("--source en-de.tsv --target ./en-de.tsv", "both the source and the target.*--corpus"),
        ("--source memory --target train.de", "memory is a TMX file"),
        ("--corpus train.en", "train.en has no pairs"),
        ("--corpus en-de.tsv --columns 1 3", "has columns 1 to 2"),
        ("--corpus en-de.tsv --columns 1 1", "are both column 1"),
        ("--corpus en-de.tsv --languages de en", "add --columns 2 1"),
        ("--corpus en-de.tsv --languages en d,e", "is no code"),
        ("--corpus memory --languages en fr", "It has: en, de"),
        ("--corpus three", "It has: en, de, fr. Choose"),
        ("--corpus memory --test short --validation short", "holds every validation pair"),
        ("--corpus memory --test en-de.tsv", "200 that overlap"),
        ("--corpus memory --monolingual latin", "latin:1: byte 0xfc"),
    ]:
        assert re.search(message, fails(capsys, "init", "new/er", *arguments.split())), arguments
        assert not Path("new").exists()
    succeeds(capsys, "init", "new")
    assert "exists already" in fails(capsys, "init", "new", *CORPUS)


def test_a_users_own_data_folder_is_left_alone(untrained, capsys, write):
    (untrained / "new").mkdir()
    mine = write("new/data/mine", "text")
    assert "new/data exists already" in fails(capsys, "init", "new", *CORPUS) and mine.exists()


def test_a_failed_write_leaves_nothing(untrained):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    line = command_line("init", "new", *CORPUS)
    done = subprocess.run(line, preexec_fn=limit_files, capture_output=True, text=True)
    assert done.returncode == 1 and done.stderr.startswith("new cannot be written: ")
    assert not Path("new").exists()


@pytest.mark.parametrize("moving", ["data", "experiment.ini"])
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_killed_attempt_does_not_block_the_next(untrained, capsys, number, moving):
    script = f"""import os, sys
from nmexp.cli import main
def stop(event, arguments):
    if event == "os.rename" and str(arguments[1]) == "new/{moving}":
        os.kill(os.getpid(), {int(number)})
sys.addaudithook(stop)
sys.exit(main(sys.argv[1:]))
"""
    done = subprocess.run([sys.executable, "-c", script, "init", "new", *CORPUS])
    assert done.returncode and Path("new").exists() == (number == signal.SIGKILL)
    succeeds(capsys, "init", "new", *CORPUS)
    assert sorted(each.name for each in Path("new").iterdir()) == ["data", "experiment.ini"]
