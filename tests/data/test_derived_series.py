import shutil

import pytest

from nmexp.catalog import CATALOG
from nmexp.config import ConfigError, read_config
from nmexp.data.counted_words import CountedWords
from nmexp.data.dataset import Dataset
from nmexp.data.derived import DerivedFiles
from nmexp.data.processors.bpe import BPEPreprocessor
from nmexp.data.word_lists import WordListFile
from nmexp.errors import SettingError, UserError
from nmexp.experiment.main import DatasetsMain
from nmexp.fingerprints import fingerprint

PROCESSORS = """
[bpe]
class=processors.bpe.BPEPreprocessor
merge_file="merges"
[script]
class=processors.editops.Preprocess
source_id="mt_bpe"
target_id="pe"
[pieces]
class=processors.wordpiece.WordpiecePreprocessor
vocabulary=<t2t>
[t2t]
class=vocabulary.from_t2t_vocabulary
path="t2t"
[both]
class=processors.helpers.pipeline
processors=[<pieces>, processors.helpers.preprocess_char_based]
"""
NEW_FORM = """
[data]
class=dataset.load
series=["edits", "mt", "pe", "mt_bpe", "letters"]
data=[<script>, "mt", "pe", (<bpe>, "mt"), (<both>, "pe")]
"""
OLD_FORM = """
[data]
class=dataset.load_dataset_from_files
s_mt="mt"
s_pe="pe"
preprocessors=[("mt", "mt_bpe", <bpe>), ("pe", "letters", <both>)]
pre_edits=<script>
"""
FILES = {"mt": "ab aa\n\n", "pe": "ab b\nb\n", "merges": "a b\n", "t2t": "'a'\n'b_'\n"}
SERIES = {
    "mt": ["ab aa", ""],
    "pe": ["ab b", "b"],
    "mt_bpe": ["ab a@@ a", ""],
    "letters": ["a ▁ b _ ▁ b _", "b _"],
    "edits": ["<keep> b <delete> <delete>", "b"],
}


@pytest.fixture
def files(write):
    return [write(name, content) for name, content in FILES.items()]


@pytest.fixture
def of_text(write):
    def of_text(content, **derived):
        data = [str(write("text", content)), *derived.values()]
        return Dataset(name="data", series=["text", *derived], data=data)

    return of_text


@pytest.mark.parametrize("form", [NEW_FORM, OLD_FORM], ids=["new", "old"])
def test_every_way_of_reading_gives_the_same_series(section, files, form):
    data = section(form + PROCESSORS)
    assert data.read() == {name: list(data.lines(name)) for name in data.series} == SERIES
    assert (list(data.texts), data.count_lines()) == (["mt", "pe"], 2)
    assert data.sources_of(["letters", "edits"]) == ["pe", "mt"]
    assert data.derive({"mt": ["aab"]}, ["mt_bpe"]) == {"mt_bpe": ["a@@ ab"]}


def test_a_moved_run_derives_without_any_of_the_files(section, files, store, tmp_path):
    section(NEW_FORM + PROCESSORS).derive({"mt": [], "pe": []}, ["edits", "letters"], store)
    for path in files:
        path.unlink()
    moved = DerivedFiles(shutil.move(store.directory, tmp_path / "moved"))
    data = section(NEW_FORM + PROCESSORS)
    given = {name: SERIES[name] for name in data.texts}
    assert data.derive(given, data.series, moved) == SERIES
    shutil.rmtree(moved.directory)  # Nothing is read twice.
    assert data.derive(given, data.series, moved) == SERIES


def test_a_run_keeps_the_merges_that_it_was_trained_with(section, files, store, write):
    section(NEW_FORM + PROCESSORS).read(store)
    write("merges", "a a\n")
    assert section(NEW_FORM + PROCESSORS).read(store) == SERIES


def test_a_recipe_covers_preprocessors_and_their_files(section, files):
    settings, texts = section(NEW_FORM + PROCESSORS).recipe("edits")
    assert sorted(map(str, texts)) == ["merges", "mt", "pe"]
    assert fingerprint(section(OLD_FORM + PROCESSORS).recipe("edits")[0]) == fingerprint(settings)
    other = PROCESSORS.replace('"merges"', '"merges"\nseparator="+"')
    assert fingerprint(section(NEW_FORM + other).recipe("edits")[0]) != fingerprint(settings)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ('"a", (<bpe>, "onee"), "c"', "two is made from onee, .* Did you mean one"),
        ('"a", (<bpe>, "six"), (<bpe>, "two")', "in a cycle: (two|six) -> "),
        ('"a", "b", <bpe>', "six needs a series to preprocess"),
        ('"a", "b", <script>', "six is made from mt_bpe"),
        ('"a", "b", (processors.bpe.BPEPreprocessor, "one")', "Give it a section"),
    ],
)
def test_a_bad_derivation_is_reported_at_its_key(section, data, message):
    text = f'[data]\nclass=dataset.load\nseries=["one", "two", "six"]\ndata=[{data}]'
    with pytest.raises(ConfigError, match=rf"test\.ini:4.*{message}"):
        section(text + PROCESSORS)


def test_users_functions_work_on_tokens(of_text):
    data = of_text(
        "a b\n",
        spaced=(lambda words: [words[0], " ", "", "x y"], "text"),
        new=lambda series: (
            a + b for a, b in zip(series["text"](), series["spaced"](), strict=True)
        ),
        old=lambda dataset: (words[::-1] for words in dataset.get_series("text")),
    )
    assert list(data.read().values()) == [["a b"], ["a ▁ x▁y"], ["a b a ▁ x▁y"], ["b a"]]


@pytest.mark.parametrize(
    ("item", "message"),
    [
        ((" ".join, "text"), "line 1: str.join gave 'a'. It must give a list"),
        ((lambda words: [len(words)], "text"), r"line 1: .* gave \[1\]"),
        (lambda series: [["a"]], "line 2: .* fewer sentences"),
        (lambda series: [["a"]] * 3, "line 3: .* more sentences"),
    ],
)
def test_a_function_that_gives_something_else_is_named(of_text, item, message):
    with pytest.raises(UserError, match=rf"\[data\] series made, {message}"):
        of_text("a\nb\n", made=item).read()


def counted(data, series="text", **keys):
    return CountedWords(name="v", datasets=[data], series_ids=[series], **{"max_size": 99} | keys)


@pytest.mark.parametrize("text", ["z y z b <unk> a y\nz\n", "z\ny a <unk> b z y z\n"])
def test_frequent_words_come_first_whatever_the_order_of_the_text(of_text, text):
    assert counted(of_text(text)).words() == ["z", "y", "a", "b"]
    assert counted(of_text(text), max_size=7).words() == ["z", "y", "a"]
    assert counted(of_text(text), min_freq=2).words() == ["z", "y"]


def test_counted_words_outlive_their_corpus_but_follow_their_settings(of_text, write, store):
    def tokens(text, separator="@@"):
        bpe = BPEPreprocessor(merge_file=str(write("merges", "a b\n")), separator=separator)
        return counted(of_text(text, bpe=(bpe, "text")), "bpe").open(store).tokens[4:]

    assert tokens("abc\n") == tokens("other\n") == ["ab@@", "c"]
    assert tokens("abc\n", "+") == ["ab+", "c"]


def test_a_saved_vocabulary_loads_as_a_word_list(of_text, tmp_path):
    saved = str(tmp_path / "new" / "words.tsv")
    loaded = WordListFile(name="v", path=saved)
    assert counted(of_text("b ▁ b\n"), save_file=saved).words() == loaded.words() == ["b", "▁"]
    counted(of_text("c\n"), save_file=saved).words()
    assert loaded.words() == ["b", "▁"]
    assert counted(of_text("c\n"), save_file=saved, overwrite=True).words() == loaded.words()
    with pytest.raises(UserError, match="save_file: .* is an input"):
        counted(of_text("c\n"), save_file=str(tmp_path / "text"), overwrite=True).words()


def test_counting_nothing_is_refused(of_text):
    with pytest.raises(SettingError, match="no dataset has txet. Did you mean text"):
        counted(of_text("a\n"), "txet")
    with pytest.raises(UserError, match="no word occurs 2 or more times"):
        counted(of_text("a\n"), min_freq=2).words()


def test_a_pair_on_the_command_line_may_hold_a_python_name(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("a.en", "Hi, you\n")
    write("none", "")
    ini = '[main]\ntest_datasets=[<d>]\n[d]\nclass=dataset.load\nseries=["t2t", "letters", "files"]'
    pairs = [
        "(a.en, readers.plain_text_reader.T2TReader)",
        "(processors.helpers.preprocess_char_based, t2t)",
        "(none, a.en)",
    ]
    config = read_config(write("a.ini", ini), CATALOG, settings=[f"d.data=[{', '.join(pairs)}]"])
    for _ in ("as given", "as the run stores it"):
        (dataset,) = config.build_main(DatasetsMain).test_datasets
        assert [list(dataset.lines(name)) for name in dataset.series] == [
            ["Hi ,▁ you"],
            ["H i ▁ , ▁ ▁ y o u"],
            ["Hi, you"],
        ]
        config = read_config(write("stored.ini", config.dump()), CATALOG)
