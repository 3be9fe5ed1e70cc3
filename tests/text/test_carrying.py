import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.long_lines import REPEATED
from nmexp.text.alphabet import Visible
from nmexp.text.patterns import UNIT
from tests.text.conftest import babbling, word_for_word

SPANS = [
    *("https://example.org/a_(b)?c=1&d", "www.example.org/x", "info@example.com", "example.com"),
    *("{name}", "{0}", "{{ user.name }}", "${HOME}", "%(count)d", "%1$s", "$USER", "`a < b`"),
    *("<code>x = y. Z</code>", "/usr/bin/env", "snake_case", "@handle", "notes.txt", "€12.50"),
    *(
        "#NAME#",
        "$NAME$",
        "%.2f%%",
        "%zu",
        "{n, plural, one {# dog} other {# dogs}}",
        "bit.ly/3xYz",
    ),
    *("HTTPS://EXAMPLE.COM/A", "src/main.c", "a.final.tar.gz", r"C:\Program Files\dog.exe"),
    *("o'brien@example.com", "H<sub>2</sub>O", "[1]", "[^note]", "&lt;b&gt;"),
    *("Łukasz", "Jean-Łuk", "東京", "Привет, мир", "10³", "1½", "A380", "4777215"),
    *("🐕", "👩\u200d👩\u200d👧", "🇨🇿", "<br/>", "<img src='a>b'/>", "&lt;", "→"),
]


@pytest.mark.parametrize("span", SPANS)
def test_a_protected_span_comes_out_unchanged_where_it_belongs(translate, span):
    assert translate(f"A man gives {span} a ball.") == f"Ein Mann gibt {span} einen Ball."


@pytest.mark.parametrize(
    "line",
    [
        *(
            "```python",
            "WEBVTT",
            "00:01.000 --> 00:04.000 align:start",
            "[a]: https://a.org",
            "\t\t",
        ),
        *("...", "-", "***", "|", "✓", "2031", "3.50", "00:00:01,000 --> 00:00:03,500", "  12 "),
        *(
            "https://example.org/red-house",
            "Привет, как дела?",
            "<p></p>",
            "{name}: %d",
            "🙂\u200b",
        ),
    ],
)
def test_a_line_with_no_word_is_unchanged_and_never_reaches_the_model(translator_of, line):
    translator = translator_of()
    assert (translator.translate([line]), translator.engine.seen) == ([line], [])


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("A <b>dog</b> runs.", "Ein <b>Hund</b> rennt."),
        ("A man <i>sees</i> a <b>dog</b>.", "Ein Mann einen <b>Hund</b> <i>sieht</i>."),
        ("A <b>little <i>dog</i></b> runs.", "Ein <b>kleiner <i>Hund</i></b> rennt."),
        ("<i>A dog runs. A cat sits.</i>", "<i>Ein Hund rennt. Ein Katze sitzt.</i>"),
        ("A <i>dog runs. A cat</i> sits.", "Ein <i>Hund rennt. Ein Katze</i> sitzt."),
        ("<b>A dog runs</b>.", "<b>Ein Hund rennt</b>."),
        ("<p>A dog</p><p>A cat.</p>", "<p>Ein Hund</p><p>Ein Katze.</p>"),
        ("A <b>{name}</b> runs.", "Ein <b>{name}</b> rennt."),
        ("A **black** dog _runs_.", "Ein **schwarzer** Hund _rennt_."),
        ("A [dog](https://a.org/b_(c)) runs.", "Ein [Hund](https://a.org/b_(c)) rennt."),
        ("    - A dog runs.", "    - Ein Hund rennt."),
        ("> 1) A dog runs.  ", "> 1) Ein Hund rennt.  "),
        ("2. A dog runs.", "2. Ein Hund rennt."),
        ("| A dog | A cat |", "| Ein Hund | Ein Katze |"),
        ("A dog\tA cat\nA man", "Ein Hund\tEin Katze\nEin Mann"),
        ("A <b>dog runs.", "Ein <b>Hund rennt."),
        ("A dog</b> runs * 3 < 4.", "Ein Hund</b> rennt * 3 < 4."),
        ("A [dog][1] runs<sup>2</sup>.", "Ein [Hund][1] rennt<sup>2</sup>."),
        ("<i>A dog runs.</i><b>A cat sits.</b>", "<i>Ein Hund rennt.</i><b>Ein Katze sitzt.</b>"),
        ("A <i>black</i><b>dog</b> runs.", "Ein <i>schwarzer</i> <b>Hund</b> rennt."),
        ("A <b>d</b>og runs.", "Ein <b>Hund</b> rennt."),
        ("-A dog runs. - A cat sits.", "-Ein Hund rennt. - Ein Katze sitzt."),
        ("1. a dog runs.", "1. einen Hund rennt."),
        ("A black&nbsp;dog runs.", "Ein schwarzer&nbsp;Hund rennt."),
        ("A dog &amp; a cat.", "Ein Hund &amp; einen Katze."),
        ("A man sees a dog 🐕.", "Ein Mann einen Hund sieht 🐕."),
        ("A dog’s “ball”.", 'Ein Hund\'s "Ball".'),
    ],
)
def test_markup_surrounds_the_translation_of_what_it_surrounded(translate, line, expected):
    assert translate(line) == expected


def test_a_heading_gains_no_full_stop(translator_of):
    translator = translator_of(lambda _: "Ein Hund.")
    assert translator.translate(["# A dog", "<li>A dog.</li>"]) == [
        "# Ein Hund",
        "<li>Ein Hund.</li>",
    ]


def test_placeholders_that_a_program_fills_by_order_keep_it(translator_of):
    translator = translator_of(lambda text: " ".join(reversed(text.split())))
    assert translator.translate(["%s has %d", "{a} has {b}"]) == ["%s has %d", "{b} has {a}"]


def test_a_span_replaces_the_word_that_the_model_made_of_its_stand_in(translator_of):
    translator = translator_of(
        lambda text: re.sub(r"(?<=gibt )\S+(?= einen)", "Katze", word_for_word(text))
    )
    assert translator.translate(["A man gives {x} a ball."]) == ["Ein Mann gibt {x} einen Ball."]


def test_nothing_is_glued_to_an_address(translator_of):
    for written in ("Ein Johns Ball", "Ein John-Ball"):
        translator = translator_of(lambda _, written=written: written)
        assert translator.translate(["A www.a.org ball"]) == ["Ein www.a.org Ball"]


def test_a_span_that_the_model_drops_follows_the_word_before_it(translator_of):
    translator = translator_of(lambda text: word_for_word(re.sub(r" [A-Z0-9]\w+", "", text)))
    assert translator.translate(["A man gives {x} a ball."]) == ["Ein Mann gibt {x} einen Ball."]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("A DOG RUNS WITH {name}.", "EIN HUND RENNT MIT {name}."),
        ("A Man Has A Little Dog.", "Ein Mann hat einen kleiner Hund."),
        ("A dog is VERY little.", "Ein Hund ist SEHR kleiner."),
        ("A man has a NASA ball in the US.", "Ein Mann hat einen NASA Ball in den US."),
    ],
)
def test_capitals_are_translated_and_acronyms_left_alone(translate, line, expected):
    assert translate(line) == expected


def test_an_acronym_that_the_model_garbles_is_carried_over(translator_of):
    translator = translator_of(lambda text: word_for_word(text).replace("FBI", "FB"))
    assert translator.translate(["The FBI has a dog."]) == ["Der FBI hat einen Hund."]


def test_invisible_characters_change_nothing(translate):
    assert translate("\ufeffA wo\u00adman\u200b si\u2060\u034fts\ufe0f\u200e.") == translate(
        "A woman sits."
    )
    assert translate("Two Ma\u0308nner play.") == translate("Two Männer play.")


@pytest.mark.parametrize("text", ["می\u200cخواهم", "क्\u200dष", "❤\ufe0f", "👩\u200d👧"])
def test_invisible_characters_that_spell_stay(text):
    assert Visible(f"a\u200c{text}").text == f"a{text}"


def nested(contents):
    def tagged(name, inside):
        return [f"<{name}>", *inside, f"</{name}>"]

    flat = st.lists(contents, max_size=4).map(lambda parts: sum(parts, []))
    return flat | st.builds(tagged, st.sampled_from("biu"), flat)


ITEMS = ["A", "dog", "runs", "sees", "DOG", ".", ",", "!", "7", "{x}", "%s", "🐕", "Łoś", "<br>"]
LINES = st.recursive(st.sampled_from(ITEMS).map(lambda item: [item]), nested, max_leaves=25)


@settings(max_examples=500)
@given(LINES, st.sampled_from([word_for_word, babbling, lambda _: ""]), st.sampled_from([4, 200]))
def test_whatever_the_model_writes_each_span_comes_once_and_pairs_stay_nested(
    translator_of, items, rule, longest
):
    line, translator = " ".join(items), translator_of(rule, longest=longest)
    (output,) = translator.translate([line])
    for span in (
        "{x}",
        "%s",
        "🐕",
        "Łoś",
        "<br>",
        "7",
        *(f"<{s}{n}>" for n in "biu" for s in ("", "/")),
    ):
        assert output.count(span) == line.count(span)
    stack = []
    for slash, name in re.findall("<(/?)([biu])>", output):
        assert stack.pop() == name if slash else not stack.append(name)
    (aligned,) = translator.align([line])
    assert aligned.text == output
    for word in aligned.words:
        assert output[word.start : word.end].startswith(word.text[:1])
        assert line[word.source_start : word.source_end] == word.source != ""


@settings(max_examples=500)
@given(st.text(st.sampled_from("aA1 .<>/*_[]()`{}%$&;#@:-\t\n\r\\\u00ad\u0301\u200d🙂Ł好\0")))
def test_any_text_is_translated_without_an_error(translator_of, line):
    translator = translator_of(babbling)
    assert translator.translate([line])[0].count("\n") <= line.count("\n")


@pytest.mark.parametrize("unit", REPEATED)
def test_no_pattern_takes_quadratic_time(unit):
    """This takes a fraction of a second, and would take many minutes in quadratic time."""
    line = unit * (200_000 // len(unit))
    assert "".join(found[0] for found in UNIT.finditer(line, timeout=30)) == line
