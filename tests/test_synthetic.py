import os
import re
import subprocess
import sys
from collections import Counter
from itertools import combinations

import pytest

from nmexp.data import synthetic
from nmexp.data.synthetic import SPLITS, decline, sentence_pairs
from nmexp.errors import UserError


@pytest.fixture(scope="module")
def corpus():
    sizes = {"train": 6000, "mono": 6000, "val": 600, "test": 600}
    return {split: list(sentence_pairs(split, sizes[split])) for split in SPLITS}


@pytest.mark.parametrize("hash_seed", ["1", "2"])
def test_another_process_makes_the_same_pairs(corpus, hash_seed):
    code = "from nmexp.data.synthetic import *; print(ascii(list(sentence_pairs('val', 50))))"
    environment = os.environ | {"PYTHONHASHSEED": hash_seed}
    printed = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert printed.strip() == ascii(corpus["val"][:50])


@pytest.mark.parametrize("side", [0, 1], ids=["en", "de"])
def test_held_out_sentences_occur_nowhere_else(corpus, side):
    sentences = {split: {pair[side] for pair in pairs} for split, pairs in corpus.items()}
    groups = sentences["val"], sentences["test"], sentences["train"] | sentences["mono"]
    assert all(first.isdisjoint(second) for first, second in combinations(groups, 2))
    assert len(sentences["mono"] - sentences["train"]) > 5000


def test_no_german_word_translates_two_english_ones():
    lexicons = ("PEOPLE", "THINGS", "PLACES", "TRAITS", "LOOKS", "HANDLING", "GIVING", "ADVERBS")
    meanings = {}
    for english, variants in (entry for name in lexicons for entry in getattr(synthetic, name)):
        for form in set(" ".join(variants).split()) - set(synthetic.GENDERS):
            assert meanings.setdefault(form, english) == english


def test_sentences_are_short_and_their_words_few(corpus):
    assert {len(english.split()) for english, _ in corpus["train"]} == set(range(5, 15))
    forms = {word for _, german in corpus["train"] for word in re.findall(r"\w+", german)}
    assert 200 < len(forms) < 500


@pytest.mark.parametrize(
    ("determiner", "noun", "plural", "expected"),
    [
        ("d", "m Gast Gäste", False, "der alte Gast/den alten Gast/dem alten Gast"),
        ("d", "f Frau Frauen", False, "die alte Frau/die alte Frau/der alten Frau"),
        ("d", "n Kind Kinder", False, "das alte Kind/das alte Kind/dem alten Kind"),
        ("d", "n Kind Kinder", True, "die alten Kinder/die alten Kinder/den alten Kindern"),
        ("ein", "m Gast Gäste", False, "ein alter Gast/einen alten Gast/einem alten Gast"),
        ("ein", "f Frau Frauen", False, "eine alte Frau/eine alte Frau/einer alten Frau"),
        ("ein", "n Kind Kinder", False, "ein altes Kind/ein altes Kind/einem alten Kind"),
        ("ein", "f Frau Frauen", True, "alte Frauen/alte Frauen/alten Frauen"),
        ("mein", "n Auto Autos", True, "meine alten Autos/meine alten Autos/meinen alten Autos"),
    ],
)
def test_noun_phrases_agree(determiner, noun, plural, expected):
    phrases = (decline(determiner, "alt", noun, case, plural) for case in ("nom", "acc", "dat"))
    assert "/".join(phrases) == expected


@pytest.mark.parametrize(
    ("english", "german"),
    [
        (r"^Today she has bought", r"^Heute hat sie .* gekauft\.$"),
        (r"^I know that .* must see", r"^Ich weiß, dass .* sehen (muss|müssen)\.$"),
        (r"^We hope that he (finds|sees)", r"^Wir hoffen, dass er .* (findet|sieht)\.$"),
        (r"^They (give|show) .* to the", r"^Sie (geben|zeigen) (dem|der|den) .*"),
        (r" in the house\.$", r" im Haus\b"),
    ],
)
def test_german_word_order(corpus, english, german):
    found = [de for en, de in corpus["train"] + corpus["mono"] if re.search(english, en)]
    assert found
    assert [sentence for sentence in found if not re.search(german, sentence)] == []


def test_the_likeliest_noun_need_not_have_the_likeliest_gender(corpus):
    text = " ".join(german for _, german in corpus["train"] + corpus["mono"])
    nouns = Counter(re.findall(r"Karton|Kiste|Schachtel", text))
    feminine = nouns["Kiste"], nouns["Schachtel"]
    assert max(feminine) < nouns["Karton"] < sum(feminine)


def test_an_unknown_split_is_refused():
    with pytest.raises(UserError, match="train, val, test, mono"):
        sentence_pairs("dev", 1)
