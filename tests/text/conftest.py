"""Models that follow a rule, so that the right translation of any line is known."""

import random
import re

import pytest

from nmexp.data.sequences import Field
from nmexp.data.vocabulary import Subwords
from nmexp.data.vocabulary_sources import train_sentencepiece
from nmexp.runtime.engine import scores_by_translating
from nmexp.runtime.translator import Translator
from nmexp.text.layer import TextSettings
from nmexp.text.model import Found
from nmexp.text.style import Style

PAIRS = """A=Ein a=einen The=Der the=den Two=Zwei dog=Hund dogs=Hunde cat=Katze man=Mann men=Männer
woman=Frau ball=Ball park=Wiese black=schwarzer little=kleiner runs=rennt sees=sieht sits=sitzt
play=spielen gives=gibt with=mit and=und in=in number=Nummer has=hat very=sehr is=ist bench=Bank
pays=zahlt for=für at=um"""
DICTIONARY = dict(pair.split("=") for pair in PAIRS.split())
CORPUS = [" ".join(DICTIONARY), " ".join(DICTIONARY.values()), "two drei Uhr"] * 50 + [
    "abcdefghijklmnopqrstuvwxyz ABCDEFGHIJKLMNOPQRSTUVWXYZ ä ü 0 1 2 3 4 5 6 7 8 9",
    ". , ! ? ' \" - : ; ( ) & $ % * / 好 我 你 很 。",
]
STYLE = Style(openers=["A", "The", "Two"])


def word_for_word(text):
    """It keeps only the first digit of a long number, and puts "sees" after its object."""
    text = re.sub(r"\d{3,}", lambda found: found[0][0], text)
    text = re.sub(r"sees ([\w ]+)", r"\1 sees", text)
    return re.sub(r"\w+", lambda found: DICTIONARY.get(found[0], found[0]), text)


def babbling(text):
    """It pays no attention to its source."""
    draws = random.Random(text)
    words = ["Hund", "John", "25", "808", "zwei50", "rennt", ",", ".", "David", "-"]
    return " ".join(draws.choices(words, k=draws.randrange(8)))


class RuleEngine:
    feature_names = ("length",)

    def __init__(self, vocabulary, rule):
        self.target, self.fields = vocabulary, [Field("source", vocabulary)]
        self.rule, self.seen = rule, []

    def best(self, sentences, count, scored):
        self.seen += (texts := [self.target.decode(ids) for (ids,) in sentences])
        lists = [[each] if isinstance(each, str) else each for each in map(self.rule, texts)]
        return [
            [Found(ids, -rank, (len(ids),)) for rank, ids in enumerate(self.target.encode(each))][
                :count
            ]
            for each in lists
        ]

    def token_scores(self, sentences, translations):
        return scores_by_translating(self, sentences, translations)


@pytest.fixture(scope="session")
def vocabulary(tmp_path_factory):
    path = tmp_path_factory.mktemp("subwords") / "subwords.model"
    options = {"vocab_size": 270, "model_type": "bpe", "character_coverage": 1.0}
    path.write_bytes(train_sentencepiece("test", CORPUS, options))
    return Subwords(path)


@pytest.fixture(scope="session")
def translator_of(vocabulary):
    def translator_of(rule=word_for_word, languages=("en", "de"), style=STYLE, longest=None):
        text = TextSettings(languages, style)
        return Translator(RuleEngine(vocabulary, rule), longest, text=text)

    return translator_of


@pytest.fixture(scope="session")
def translate(translator_of):
    translator = translator_of()
    return lambda line: translator.translate([line])[0]
