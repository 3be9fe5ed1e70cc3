"""Long lines in models of characters and of edits, with a rule in place of the network."""

import pytest

from nmexp.data.processors.editops import KEEP
from nmexp.data.processors.helpers import split_characters
from nmexp.data.sequences import Field
from nmexp.data.vocabulary import WordList
from nmexp.errors import UserError
from nmexp.files import write_lines
from nmexp.runtime.translator import Translator
from nmexp.text.model import Found


class Copier:
    """Copies each piece, unless it starts with a question mark."""

    feature_names = ()

    def __init__(self, folder, tokens):
        write_lines(folder / "words", WordList.format(tokens))
        self.target, self.seen = WordList(folder / "words"), []
        self.fields = [Field("source", self.target)]

    def best(self, sentences, count, scored):
        self.seen += (texts := [self.target.decode(ids) for (ids,) in sentences])
        kept = self.target.encode([text * (text[0] != "?") for text in texts])
        return [[Found(ids, 0, ())] for ids in kept]


def spelt(text):
    return " ".join(split_characters(text.split()))


@pytest.mark.parametrize(
    ("pieces", "joined"),
    [
        (["A b.", "B a. b a.", "A."], "A b. B a. b a. A."),
        (["aaaa bbbb", "abab ab"], "aaaa bbbb abab ab"),
        (["A bab.", "?a.", "Ba ab."], "A bab. Ba ab."),
    ],
)
def test_characters_are_cut_at_spaces_and_joined_by_one(tmp_path, pieces, joined):
    engine = Copier(tmp_path, "▁abAB.?")
    assert Translator(engine, 12).translate([spelt(" ".join(pieces))]) == [spelt(joined)]
    assert engine.seen == list(map(spelt, pieces))


def test_a_line_to_post_edit_is_read_whole_or_refused(tmp_path):
    engine, line = Copier(tmp_path, [KEEP, "A", "."]), " ".join(["A ."] * 150)
    assert Translator(engine).translate([line]) == engine.seen == [line]
    with pytest.raises(UserError, match="Line 2 is longer than max_input_tokens=299"):
        Translator(engine, 299).translate(["A", line])
