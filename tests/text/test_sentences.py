import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nmexp.files import read_lines
from nmexp.text.style import Style
from tests.text.conftest import DICTIONARY


@pytest.mark.parametrize("languages", [None, ("en", "de")])
@pytest.mark.parametrize(
    "sentences",
    [
        ["A dog runs.", "Two men play!", "The cat sits?"],
        ["Dr. Lee sees the U.S. team.", "Mr. Black runs."],
        ['The man has a "dog."', '"A cat sits.', 'A dog runs."'],
        ['"A dog runs?" asks the man.'],
        ["A man has the number 88.", "A dog runs."],
        ["A man pays 3.50 for a ball, e.g. a black ball."],
        ["a dog runs.", "a cat sits."],
        ["A dog runs. 🙂", "<b>A cat sits.</b>", "(A man runs.)"],
        ["A man sees a black dog", "Two men play with a ball"],
        ["A man has a ball called The little black ball"],
        ["A man is in the U.S.", "A dog runs."],
        ["A man has the letter A with a ball"],
    ],
)
def test_a_line_is_cut_where_its_sentences_end(translator_of, languages, sentences):
    assert translator_of(languages=languages).sentences(" ".join(sentences)) == sentences


@pytest.mark.parametrize("languages", [None, ("de-AT", "en")])
def test_german_abbreviations_and_ordinals_end_no_sentence(translator_of, languages):
    sentences = ["Er kam am 3. Mai, z. B. mit Dr. Lee.", "Das war im 19. Jahrhundert."]
    assert translator_of(languages=languages).sentences(" ".join(sentences)) == sentences


def test_sentences_without_spaces_are_cut_and_joined_as_the_target_script_needs(translator_of):
    assert translator_of(lambda _: "Hund.").translate(["我很好。你好。"]) == ["Hund. Hund."]
    assert translator_of(lambda _: "好。").translate(["A dog. A cat."]) == ["好。好。"]


def test_a_model_of_paragraphs_keeps_them_whole_while_they_fit(translator_of):
    style = Style.of(["A dog runs. A cat sits.", "Two men play."], "en")
    translator = translator_of(style=style, longest=9)
    assert translator.sentences("A dog runs. A cat sits. A man runs.") == [
        "A dog runs. A cat sits.",
        "A man runs.",
    ]


def test_a_style_knows_tokenised_text_and_the_words_that_open_sentences():
    lines = ["The dog sees the cat.", "Tom sees Tom run.", "Tom and tom."] * 2
    assert Style.of(lines, None) == Style(openers=["The"])
    assert Style.of(["a dog runs .", "a cat sits ."], None).is_tokenized


def test_a_sentence_that_is_too_long_is_cut_after_a_clause_and_reported(translator_of, caplog):
    translator = translator_of(longest=8)
    line = "A man has a little dog, and a <b>woman</b> has a cat."
    assert translator.translate(["A dog.", line])[1] == (
        "Ein Mann hat einen kleiner Hund, und einen <b>Frau</b> hat einen Katze."
    )
    assert translator.engine.seen[1].endswith("dog,")
    assert "max_input_tokens=8: line 2." in caplog.text


def test_scores_and_features_add_up_over_a_lines_sentences(translator_of):
    translator = translator_of(lambda text: ["Hund.", "Ein Hund."][: 1 + ("dog" in text)])
    (ranked,) = translator.n_best(["A dog. A cat. The dog."], 5)
    assert ranked == [
        ("Hund. Hund. Hund.", 0, {"length": 6}),
        ("Ein Hund. Hund. Ein Hund.", -2, {"length": 8}),
    ]


@settings(max_examples=300)
@given(
    st.lists(
        st.sampled_from([*DICTIONARY, "Dog", "DOG", "Lee", "I", "a,", '"the', "a-", "x'"]),
        min_size=1,
    ),
    st.sampled_from(["", ".", "?"]),
)
def test_the_shortcut_for_plain_lines_changes_nothing(translator_of, words, end):
    translator, line = translator_of(), " ".join(words) + end
    assert translator.translate([line]) == [translator.align([line])[0].text]


def test_hardly_any_line_of_news_is_cut(translator_of, shared):
    lines = list(read_lines(shared / "data/newstest/newstest2013.en.gz"))
    translator = translator_of(longest=1000)
    assert sum(len(translator.sentences(line)) > 1 for line in lines) < 0.015 * len(lines)
