from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nmexp
from nmexp.data.derived import DerivedFiles
from nmexp.data.dictionary import likeliest_translations
from nmexp.data.processors.wordpiece import WordpiecePreprocessor, join_wordpieces
from nmexp.data.sequences import Sequences
from nmexp.data.spelling import Spelling
from nmexp.data.t2t import join_punctuation, split_punctuation
from nmexp.data.trained_wordpieces import TrainedWordpieces
from nmexp.data.vocabulary_sources import TrainedSubwords
from nmexp.nn import tf
from nmexp.nn.spelling import places_of, spellings_at
from tests.lecture.conftest import sentences, write_text
from tests.toy import fails, lines_of, succeeds

WORDS = st.lists(st.text("aé漢😀,-_\\", min_size=1, max_size=8), max_size=5)
SPELT = """
[spelt]
class=model.sequence.SpeltSequence
words=<embedded>
character_embedding_size=16
{}

[encoder]
input_sequence=<spelt>
"""
FILLED = """
[filled]
class=runners.UnknownWordRunner
runner=<greedy>
output_series="filled"
"""


def share_right(translator, sources, wanted=None):
    return np.mean(np.array(translator.translate(sources)) == np.array(wanted or sources))


def test_word_pieces_spell_new_words_and_keep_common_ones_whole(experiment):
    vocabulary = TrainedWordpieces(name="pieces", data="text", size=80)
    pieces, split = vocabulary.words(), WordpiecePreprocessor(vocabulary)
    assert len(pieces) <= 76 and split(["sleeps"]) == ["sleeps_"]

    @given(WORDS)
    def check(words):
        assert set(split(words)) <= set(pieces) and join_wordpieces([split(words)]) == [words]

    check()


def test_characters_mark_the_words(experiment):
    source = TrainedSubwords(name="characters", data="text", model_type="char")
    vocabulary = source.open(DerivedFiles(Path("derived")))
    assert list(vocabulary.segment(["sad bee"])) == [list("▁sad▁bee")]


@given(WORDS)
def test_punctuation_is_split_off_and_joined_again(words):
    assert join_punctuation([split_punctuation(words)]) == [words]


@given(st.lists(WORDS, min_size=1, max_size=4))
def test_each_word_finds_its_own_bytes_in_a_batch(batch):
    spelling = Spelling()
    spelt = Sequences.of(spelling.encode(list(map(" ".join, batch)))).padded()
    chosen = np.arange(6) < np.array(list(map(len, batch)))[:, None]
    found = spellings_at(places_of(chosen), tf.constant(spelt), spelling.end).numpy()
    assert [spelling.decode(row[row >= 0]) for row in found] == ["", *sum(batch, [])]


@pytest.mark.parametrize(
    "composer", ["filters=[(1, 16), (2, 16)]", pytest.param("rnn_size=16", marks=pytest.mark.slow)]
)
def test_a_ctc_model_tells_unseen_words_apart_by_their_spelling(train, capsys, composer):
    def kinds(line):
        return " ".join("cat" if "Q" in w else "dog" if w.isupper() else w for w in line.split())

    write_text("kinds", map(kinds, lines_of("text")))
    ctc = """
[train]
data=["text", "kinds"]
[frames]
class=model.sequence_split.SequenceSplitter
parent=<encoder>
factor=2
[decoder]
class=decoders.CTCDecoder
encoder=<frames>
"""
    train(SPELT.format(composer) + ctc, "run", "max_steps=150")
    new = list(sentences(40, 1, lambda draws: "".join(draws.choices("KLMNOPQRS", k=5))))
    translator = nmexp.load("run")
    assert share_right(translator, new, list(map(kinds, new))) > 0.9
    # The words of a long line's pieces still meet their own spellings.
    assert (cut := translator._pieces(translator.encode([" ".join(new * 3)])[0]))[1:]
    for words, spelt in cut:
        assert translator.engine.fields[0].vocabulary.encode([Spelling().decode(spelt)]) == [words]
    if "filters" in composer:
        succeeds(capsys, "export", "run", "export")
        assert nmexp.load("export").translate(new) == translator.translate(new)


def test_a_hybrid_model_spells_words_that_it_has_never_seen(train):
    def name(draws):
        return "".join(draws.choices("KLMNOPQRST", k=2))

    unseen = {"KP", "LO", "NM", "PL", "RT", "SQ"}
    text = list(sentences(2500, 0, name))
    write_text("text", (line for line in text if unseen.isdisjoint(line.split())))
    speller = """speller=<speller>
[speller]
class=decoders.SpellingDecoder
decoder=<decoder>
rnn_size=32
[trainer]
decoders=[<decoder>, <speller>]
decoder_weights=[0.1, 1]
[main]
runners=[<greedy>, <filled>]
max_steps=400
[schedule]
learning_rate=0.006
"""
    train(SPELT.format("rnn_size=32\nonly_unknown=True") + FILLED + speller)
    new = [line for line in text if not unseen.isdisjoint(line.split())][:40]
    assert all("<unk>" in line for line in nmexp.load("run", "greedy").translate(new))
    assert share_right(nmexp.load("run"), new) > 0.5


def test_an_unknown_word_is_looked_up_or_else_copied(train):
    write_text("list.tsv", ["Praha\tPrague", "Wien\tVienna"])
    dictionary = """dictionary=<list>
[list]
extends=<train>
data=[("list.tsv", <first>), ("list.tsv", <second>)]
[first]
class=readers.plain_text_reader.tsv_reader
column=1
[second]
extends=<first>
column=2
[main]
runners=[<greedy>, <filled>]
[attention]
class=attention.Attention
encoder=<encoder>
[decoder]
class=decoders.Decoder
attentions=[<attention>]
encoders=[]
rnn_size=32
"""
    train(FILLED + dictionary)
    Path("list.tsv").unlink()
    address = "https://example.org/" + "ř" * 99
    assert nmexp.load("run").translate(
        ["red Praha cat", "", f"dog runs {address}", "Brno red"]
    ) == [*("red Prague cat", "", f"dog runs {address}", "Brno red")]


def test_a_dictionary_is_found_in_parallel_text():
    pairs = [
        ("a dog", "ein Hund"),
        ("a cat", "ein Kater"),
        ("dog", "Hund"),
        ("Anna sings", "singt Anna"),
    ]
    assert likeliest_translations(pairs) == {
        **{"a": "ein", "dog": "Hund", "cat": "Kater", "Anna": "Anna", "sings": "singt"}
    }
    assert likeliest_translations([("", "a")]) == {}


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        (SPELT.format(""), "give rnn_size or filters"),
        (SPELT.format("rnn_size=4") + "[main]\nxla=True", "XLA cannot compile"),
        (
            FILLED
            + "[main]\nrunners=[<filled>]\n"
            + '[words]\nclass=vocabulary.train_sentencepiece\ndata="text"',
            "it needs whole words",
        ),
    ],
)
def test_what_cannot_work_is_refused(experiment, capsys, sections, message):
    assert message in fails(capsys, "check", *experiment(sections))
