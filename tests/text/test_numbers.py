import pytest

from tests.text.conftest import word_for_word


@pytest.mark.parametrize("languages", [None, ("en", "de")])
@pytest.mark.parametrize(
    ("source", "written"),
    [
        ("3", "drei"),
        ("1,000.5", "1.000,5"),
        ("10000", "10 000"),
        ("5 pm", "17 Uhr"),
        ("5:30 p.m.", "17.30 Uhr"),
        ("10-15", "10 bis 15"),
        ("3-1", "3:1"),
        ("$12.50", "12,50 Dollar"),
        ("45-year", "45jähriger"),
        ("20%", "20 Prozent"),
        ("$5 million", "5 Millionen Dollar"),
        ("10km", "10 km"),
        ("0.50", "0,5"),
        ("12/25/2020", "25.12.2020"),
        ("3-wheeler", "Dreirad"),
        ("twelve and 7", "12 und 7"),
    ],
)
def test_a_number_may_change_its_form(translator_of, languages, source, written):
    translator = translator_of(lambda _: f"Ein Mann hat {written}", languages)
    assert translator.translate([f"A man has {source}"]) == [f"Ein Mann hat {written}"]


@pytest.mark.parametrize(
    ("source", "garbled"),
    [
        *[("88", each) for each in ("8", "808", "acht", "88 88", "8 88", "88er", "-88", "")],
        ("250", "zwei50"),
        ("3.50", "350"),
        *[("3.141", each) for each in ("3141", "3-141")],
        ("3", "dreizehn"),
        ("20%", "20"),
        ("5 million", "5"),
        ("12B", "12"),
        (".5", "5"),
        ("1", ""),
        ("-5", "5"),
        ("$12.50", "-12.50"),
        ("05/03/2020", "03/05/2020"),
    ],
)
def test_a_garbled_number_is_put_right(translator_of, source, garbled):
    translator = translator_of(
        lambda text: word_for_word(text.replace(source, "X")).replace("X", garbled)
    )
    assert translator.translate([f"A man has {source} dogs."]) == [f"Ein Mann hat {source} Hunde."]


def test_a_number_is_right_even_if_the_model_garbles_every_one(translator_of):
    def rule(text):
        return " ".join("8" if word.isdecimal() else word_for_word(word) for word in text.split())

    assert translator_of(rule).translate(["A man has 307 dogs"]) == ["Ein Mann hat 307 Hunde"]


def test_the_best_hypothesis_with_the_right_number_is_chosen(translator_of):
    translator = translator_of(lambda _: ["Nummer 8", "Ball 88", "Hund 88", "Katze 9"])
    assert translator.translate(["number 88"]) == ["Ball 88"]
    (ranked,) = translator.n_best(["number 88"], 3)
    assert [(each.text, each.score) for each in ranked] == [
        ("Ball 88", -1),
        ("Hund 88", -2),
        ("Katze 88", -3),
    ]
