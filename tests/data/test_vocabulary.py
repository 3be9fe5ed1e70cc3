import io
import logging
import os

import pytest
import sentencepiece

from nmexp.data.derived import DerivedFiles
from nmexp.data.synthetic import sentence_pairs
from nmexp.data.vocabulary_sources import SubwordsFile, TrainedSubwords
from nmexp.data.word_lists import NematusWordList, T2TWordList, WordListFile
from nmexp.errors import UserError
from nmexp.files import read_lines, write_lines
from tests.test_files import SEPARATORS

GERMAN = "".join(f"{german}\n" for _, german in sentence_pairs("train", 20))


@pytest.fixture
def word_list(write, store):
    def word_list(content, **keys):
        keys = {"contains_header": False} | keys
        return WordListFile(name="words", path=str(write("words", content)), **keys).open(store)

    return word_list


@pytest.fixture
def subwords(write, store):
    def subwords(text=GERMAN, **keys):
        return TrainedSubwords(name="pieces", data=str(write("text", text)), **keys).open(store)

    return subwords


def test_case_11_tokens_that_look_like_syntax_keep_their_ids(word_list):
    tokens = ["#", '"', ":", "null", "%", "\\", "a\u00a0b", "x\ufeff"]
    vocabulary = word_list("".join(f"{token}\t1\n" for token in tokens))
    assert vocabulary.tokens == ["<pad>", "<s>", "</s>", "<unk>", *tokens]
    assert vocabulary.encode([" ".join(tokens)]) == [list(range(4, 12))]


def test_case_02_unicode_separators_stay_inside_a_word_list_entry(word_list):
    token = SEPARATORS.replace("\v", "").replace("\f", "")
    assert word_list(f"{token}\nz\n").encode([f"z {token}"]) == [[5, 4]]


def test_case_03_a_byte_order_mark_does_not_join_the_first_word(word_list):
    assert word_list("\ufeffa\r\nb\r\n").tokens[4:] == ["a", "b"]


def test_case_12_blank_looking_pieces_survive_and_real_blanks_are_skipped(word_list, caplog):
    with caplog.at_level(logging.WARNING, "nmexp"):
        vocabulary = word_list("\u0083\n\u0085\na\n\u200b\na\n\nb\n")
    assert vocabulary.tokens[4:] == ["\u0083", "\u0085", "a", "\u200b", "b"]
    assert [record.getMessage()[-12:] for record in caplog.records] == [" lines 5, 6."]


def test_a_sentencepiece_listing_does_not_repeat_the_special_tokens(word_list):
    vocabulary = word_list("<unk>\t0\n<s>\t0\n</s>\t0\n▁a\t-1\n")
    assert vocabulary.tokens == ["<pad>", "<s>", "</s>", "<unk>", "▁a"]
    assert vocabulary.encode(["▁a new </s>"]) == [[4, 3, 3]]


def test_the_header_is_skipped_by_default(word_list):
    assert word_list("Word\tCount\na\t3\n", contains_header=True).tokens[4:] == ["a"]


def test_case_13_errors_say_what_was_expected_and_found(write, store, subwords, word_list):
    with pytest.raises(UserError, match="missing.model does not exist"):
        SubwordsFile(name="v", path="missing.model").open(store)
    with pytest.raises(UserError, match=r"sp\.vocab: expected a binary .* found a \.vocab"):
        SubwordsFile(name="v", path=str(write("sp.vocab", "<unk>\t0\n"))).open(store)
    with pytest.raises(UserError, match="words: expected a list .* found a binary SentencePiece"):
        word_list(subwords().path.read_bytes())


def test_case_15_too_large_a_size_is_lowered_to_what_the_text_gives(subwords):
    vocabulary = subwords(size=8000)
    assert 50 < len(vocabulary) < 8000
    lines = GERMAN.splitlines()
    assert list(map(vocabulary.decode, vocabulary.encode(lines))) == lines


def test_case_15_too_small_a_size_is_refused_with_the_usable_bound(subwords):
    text = "".join(f"{chr(0x4E00 + offset)}\n" for offset in range(200))
    with pytest.raises(UserError, match="size: 50 is too small .* at least 204"):
        subwords(text, size=50)
    assert len(subwords(text, size=204)) == 204 + 256


def test_case_16_byte_pieces_are_decoded_and_never_break_a_line(subwords):
    vocabulary = subwords(size=400, byte_fallback=True)
    (ids,) = vocabulary.encode(["Ein 🦒"])
    breaks = [vocabulary.tokens.index(piece) for piece in ("<0x0A>", "<0x0D>")]
    assert vocabulary.decode(ids + breaks) == "Ein 🦒"


@pytest.mark.parametrize("pad", [-1, 3])
def test_case_23_control_tokens_come_from_the_model(write, store, pad):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(GERMAN.splitlines()), model_writer=model, vocab_size=80, pad_id=pad
    )
    vocabulary = SubwordsFile(name="v", path=str(write("m", model.getvalue()))).open(store)
    control = {vocabulary.tokens[index] for index in vocabulary.control}
    assert control == {"<s>", "</s>"} | ({"<pad>"} if pad > 0 else set())


def test_normalisation_rules_unify_romanian_cedillas(write, subwords):
    rules = write("rules.tsv", "\ufeff# cedilla to comma\r\n15F\t219\t# ş\r\n\r\n163\t21B\r\n")
    text = "și țara\nşi ţara\n"
    as_written = subwords(text, normalization_rules=str(rules))
    assert as_written.decode(as_written.encode(["şi  ţara³"])[0]) == "și  țara³"
    vocabulary = subwords(text, normalization="nmt_nfkc", normalization_rules=str(rules))
    cedilla, comma = vocabulary.encode(["s\u0327i\u00a0ţara", "și țara"])
    assert cedilla == comma
    assert vocabulary.decode(cedilla) == "și țara"


def test_a_malformed_rule_is_reported_with_its_line(write, subwords):
    with pytest.raises(UserError, match=r"rules\.tsv:2: a normalisation rule"):
        subwords(normalization_rules=str(write("rules.tsv", "15F\t219\nş ș\n")))


def test_trained_subwords_outlive_a_change_to_their_corpus(subwords):
    assert subwords().tokens == subwords("other text\n").tokens


def test_case_39_segmented_text_is_joined_for_scoring(word_list):
    assert word_list("▁Haus\ntür\n").for_scoring("▁Die ▁Haus tür .") == "Die Haustür."
    assert word_list("Haus@@\ntür\n").for_scoring("Die Haus@@ tür") == "Die Haustür"


@pytest.mark.parametrize("entries", ["a\t9\n \t5\nb\t1\n", "a\n \nb\n"])
def test_a_list_of_characters_keeps_its_space_and_joins_only_characters(word_list, entries):
    vocabulary = word_list(entries + "\n".join("cdefghijklmnop"))
    assert vocabulary.tokens[4:7] == ["a", "▁", "b"]
    assert vocabulary.for_scoring("a b ▁ <unk> c") == "ab <unk>c"
    assert vocabulary.for_scoring("a b") == "ab"
    assert vocabulary.for_scoring("a bad cab") == "a bad cab"


def test_one_letter_words_are_not_joined(word_list):
    assert word_list("a\nb\n").for_scoring("a b") == "a b"


def test_every_vocabulary_names_its_unknown_token(word_list, subwords):
    for vocabulary in (word_list("a\n"), subwords(byte_fallback=False)):
        assert vocabulary.encode(["🦒"])[0][-1] == vocabulary.unknown


def test_a_t2t_list_loses_its_quotes_and_reserved_tokens(write, store):
    path = write("t2t", "'<pad>_'\n'<EOS>_'\n'the_'\n', _'\n'''\n\"it's\"\nbare\n")
    tokens = T2TWordList(name="v", path=str(path)).open(store).tokens
    assert tokens[4:] == ["the_", ",▁_", "'", "it's", "bare"]


@pytest.mark.parametrize(("size", "words"), [(None, ["z", "a", "m"]), (4, ["z", "a"])])
def test_a_nematus_dictionary_is_read_in_the_order_of_its_ids(write, store, size, words):
    path = write("v.json", '{"m": 4, "eos": 0,\n"a": 3, "UNK": 1, "z": 2}')
    assert NematusWordList(name="v", path=str(path), max_size=size).open(store).tokens[4:] == words


@pytest.mark.parametrize(
    ("content", "message"),
    [('{"a": 2,\nb}', "json:2: .* not JSON"), ('["a"]', "other JSON"), ("{}", "no words")],
)
def test_a_bad_nematus_dictionary_is_named(write, store, content, message):
    with pytest.raises(UserError, match=message):
        NematusWordList(name="v", path=str(write("v.json", content))).open(store)


def test_normalisation_and_the_sample_decide_which_pieces_there_are(subwords):
    folded = subwords("Ab\n", normalization="nfkc_cf")
    assert folded.decode(*folded.encode(["AB"])) == "ab"
    assert len({*"abc"} & {*subwords("a\nb\nc\n", sample_lines=2).tokens}) == 2


AWKWARD = [
    "朋友，你今天好吗？",
    "Der Tank fasst 10³ Liter, und 1½ Tassen.",
    "امروز می\u200cخواهم کتاب\u200cها را بخرم.",
    "Tu viens\u00a0?  Deux\tespaces.",
]


def new_vocabulary(folder, lines, **keys):
    write_lines(folder / "text", lines)
    section = TrainedSubwords(name="vocabulary", data=str(folder / "text"), size=300, **keys)
    return section.open(DerivedFiles(folder))


@pytest.mark.parametrize("is_seen", [True, False])
def test_a_new_vocabulary_writes_any_line_as_it_was_given(tmp_path, is_seen):
    vocabulary = new_vocabulary(tmp_path, ["A dog runs.", *AWKWARD * is_seen])
    padded = [f" {line}\t" for line in AWKWARD]
    assert list(map(vocabulary.decode, vocabulary.encode(padded))) == AWKWARD


def test_every_real_reference_passes_through_a_new_vocabulary(tmp_path, shared):
    vocabulary = new_vocabulary(tmp_path, read_lines(shared / "data/multi30k/val.de.gz"))
    for folder in ("multi30k", "newstest", "tatoeba"):
        for path in (shared / "data" / folder).glob("*.gz"):
            cells = [cell.strip() for line in read_lines(path) for cell in line.split("\t")[:2]]
            assert list(map(vocabulary.decode, vocabulary.encode(cells))) == cells, path


def test_a_unigram_vocabulary_is_the_same_on_any_number_of_cores(tmp_path, monkeypatch):
    lines, found = [side for pair in sentence_pairs("train", 3000) for side in pair], []
    for cores in (1, 2):
        monkeypatch.setattr(os, "sched_getaffinity", lambda _, cores=cores: range(cores))
        found.append(new_vocabulary(tmp_path / str(cores), lines, model_type="unigram").identity)
    assert found[0] == found[1]
