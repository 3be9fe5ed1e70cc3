import pytest

from nmexp.errors import UserError
from nmexp.text.glossary import Glossary
from tests.text.conftest import babbling, word_for_word

TERMS = {"dog": "Köter", "little dog": "Welpe", "Bench": "Bench", "ball": "Ball", "Łódź": "Lodz"}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("A dog runs.", "Ein Köter rennt."),
        ("A man sees a dog.", "Ein Mann einen Köter sieht."),
        ("A little dog runs with a dog.", "Ein Welpe rennt mit einen Köter."),
        ("A <b>dog</b> runs.", "Ein <b>Köter</b> rennt."),
        ("A DOG HAS A BENCH.", "EIN KÖTER HAT EINEN Bench."),
        ("A man has a Bench and a bench.", "Ein Mann hat einen Bench und einen Bank."),
        ("Two dogs play in Łódź.", "Zwei Hunde spielen in Lodz."),
        ("Dog", "Köter"),
        ("A <b>little</b> dog runs.", "Ein <b>Welpe</b> rennt."),
        ("A dog and a dog and a dog play.", "Ein Köter und einen Köter und einen Köter spielen."),
        ("A cat-dog runs.", "Ein Katze-Hund rennt."),
    ],
)
def test_the_target_term_stands_where_the_source_has_its_term(translator_of, line, expected):
    assert translator_of().with_glossary(TERMS).translate([line]) == [expected]


@pytest.mark.parametrize("written", ["Balles", "Fussball", "Ballspiel"])
def test_the_model_may_inflect_a_term_or_build_a_compound(translator_of, written):
    translator = translator_of(lambda text: word_for_word(text).replace("Ball", written))
    assert translator.with_glossary(TERMS).translate(["A ball"]) == [f"Ein {written}"]


def test_terms_appear_whatever_the_model_writes(translator_of):
    lines = [f"A dog has {count} a Bench and a dog" for count in range(50)]
    for line in translator_of(babbling).with_glossary(TERMS).translate(lines):
        assert (line.count("Köter"), line.count("Bench")) == (2, 1)


def test_a_glossary_leaves_the_first_translator_as_it_was(translator_of):
    first = translator_of().with_glossary({"dog": "Köter", "cat": "Mieze"})
    second = first.with_glossary({"dog": "Töle"})
    assert second.translate(["A dog, a cat"]) == ["Ein Töle, einen Mieze"]
    assert first.translate(["A dog"]) == ["Ein Köter"]


@pytest.mark.parametrize(
    "content",
    [
        'dog\tKöter\n5" disk\tDiskette\n',
        '\ufeffsource\ttarget\r\n\r\n dog \tKo\u0308ter\t\r\n"5"" disk"\tDiskette\r\ndog\tKöter',
        'English\tGerman\rdog\tKöter\r5"\u00a0disk\tDiskette\r',
    ],
)
def test_a_glossary_is_read_as_people_save_it(write, content):
    assert Glossary.of(write("terms.tsv", content)).terms == {"dog": "Köter", '5" disk': "Diskette"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("dog\tHund\ncat Katze\n", r"terms.tsv:2: expected two columns, but found 1"),
        ("dog\t\n", r"terms.tsv:1: expected two columns, but found 1"),
        ("dog\tHund\tnoun\n", r"terms.tsv:1: expected two columns, but found 3"),
        ("dog\tHund\n\ndog\tKöter\n", r'terms.tsv:3: "dog" .* "Köter" here, but as "Hund" at .*:1'),
        (f"{'a' * 500_000}\tb", r"terms.tsv:1: a term may have 200 characters"),
    ],
    ids=range(5),
)
def test_a_faulty_glossary_is_refused_with_its_line(write, content, message):
    with pytest.raises(UserError, match=message):
        Glossary.of(write("terms.tsv", content))
