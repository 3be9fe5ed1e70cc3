import io
import logging
from collections import Counter
from functools import cache
from itertools import chain

import pytest
from sentencepiece import SentencePieceProcessor, SentencePieceTrainer

from nmexp.data.synthetic import sentence_pairs
from nmexp.errors import UserError
from nmexp.files import read_lines
from nmexp.lm.estimate import estimate
from nmexp.lm.model import NgramModel

ENGLISH, GERMAN = map(list, zip(*sentence_pairs("train", 1500), strict=True))
OWN_SIZE = 300


@cache
def subwords(size):
    model = io.BytesIO()
    SentencePieceTrainer.train(
        sentence_iterator=iter(ENGLISH + GERMAN),
        model_writer=model,
        model_type="bpe",
        vocab_size=size,
        character_coverage=1,
        num_threads=1,
        minloglevel=2,
    )
    return SentencePieceProcessor(model_proto=model.getvalue())


def pieces(lines, size=OWN_SIZE):
    return subwords(size).encode(lines, out_type=str, num_threads=1)


def words(lines):
    return [line.split() for line in lines]


def lowered(lines):
    return [line.lower() for line in lines]


def counted(sentences):
    return Counter(chain.from_iterable(sentences))


def emittable(processor):
    ids = range(len(processor))
    special = {i for i in ids if processor.is_control(i) or processor.is_unknown(i)}
    return [processor.id_to_piece(i) for i in ids if i not in special]


@pytest.fixture
def model_of(tmp_path):
    def build(sentences):
        estimate(sentences, tmp_path / "lm.arpa", order=2)
        return NgramModel(tmp_path / "lm.arpa")

    return build


@pytest.mark.parametrize("lines", [20, 1500])
def test_case_22_a_fitting_model_is_accepted_with_its_coverage(model_of, caplog, lines):
    caplog.set_level(logging.INFO, "nmexp")
    text, tokens = pieces(GERMAN[:lines]), emittable(subwords(OWN_SIZE))
    model, known, sample = model_of(text), counted(text), counted(pieces(GERMAN))
    assert len(known) < 0.9 * len(tokens)
    assert model.check_coverage(tokens) == len(known) / len(tokens)
    running = sum(sample[token] for token in known) / sample.total()
    assert model.check_coverage(tokens, sample) == running
    assert f"{running:.1%} of the target text" in caplog.text


@pytest.mark.parametrize("with_sample", [False, True])
@pytest.mark.parametrize(
    ("text", "diagnosis"),
    [
        (lambda: words(GERMAN), "whole words"),
        (lambda: pieces(lowered(GERMAN)), "lower-cased"),
        (lambda: pieces(GERMAN, OWN_SIZE + 50), "another subword model"),
        (lambda: pieces(GERMAN, OWN_SIZE - 50), "smaller pieces"),
    ],
    ids=["words", "lower-cased", "larger", "smaller"],
)
def test_case_22_other_units_are_refused(model_of, text, diagnosis, with_sample):
    sample = counted(pieces(GERMAN)) if with_sample else None
    with pytest.raises(UserError, match=rf"knows \d+ of.*{diagnosis}.*nmexp lm TEXT --subwords"):
        model_of(text()).check_coverage(emittable(subwords(OWN_SIZE)), sample)


def test_case_22_characters_that_the_subwords_lack_are_no_mismatch(model_of):
    text = pieces([f"{line} {chr(0x4E00 + number)}" for number, line in enumerate(GERMAN)])
    assert (
        model_of(text).check_coverage(emittable(subwords(OWN_SIZE)), counted(pieces(GERMAN))) == 1
    )


def test_case_22_a_model_of_the_source_language_is_refused(model_of):
    tokens, sample = emittable(subwords(OWN_SIZE)), counted(words(["▁Sie ▁hat ▁das ▁Buch ."]))
    with pytest.raises(UserError, match="another language"):
        model_of(pieces(ENGLISH)).check_coverage(tokens, sample)


def test_case_22_a_lower_cased_model_fits_a_lower_cased_target(model_of):
    text = pieces(lowered(GERMAN))
    assert model_of(text).check_coverage(emittable(subwords(OWN_SIZE)), counted(text)) == 1


def test_case_22_a_short_word_list_takes_words_but_not_pieces(model_of):
    tokens = [word for word, _ in counted(words(GERMAN)).most_common(40)]
    assert model_of(words(GERMAN)).check_coverage(tokens) == 1
    with pytest.raises(UserError, match="other units"):
        model_of(pieces(GERMAN)).check_coverage(tokens)


@pytest.mark.parametrize("name", ["tiny.arpa.gz", "small-pruned.arpa.gz", "small.trie.bin"])
def test_case_22_real_models_fit_their_own_subwords_only(shared, name):
    own = SentencePieceProcessor(model_file=str(shared / "data" / "ctc" / "subwords.model"))
    lines = list(read_lines(shared / "data" / "multi30k" / "val.de.gz"))
    model = NgramModel(shared / "data" / "lm" / name)
    assert model.check_coverage(emittable(own), counted(own.encode(lines, out_type=str))) > 0.5
    with pytest.raises(UserError, match="does not fit"):
        model.check_coverage(emittable(subwords(OWN_SIZE)))
