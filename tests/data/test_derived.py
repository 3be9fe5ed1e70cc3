import shutil

import pytest

from nmexp.data.derived import DerivedFiles
from nmexp.data.text import as_text
from nmexp.errors import UserError


@pytest.fixture
def derive(tmp_path):
    def derive(source, settings=1, *, sealed=False):
        def make(to):
            derive.made += 1
            shutil.copyfile(source, to)

        store = DerivedFiles(tmp_path / "derived", sealed)
        path = store.get("copy.txt", settings, [as_text(str(source))], make)
        store.settle()
        return path.read_text()

    derive.made = 0
    return derive


def test_a_file_is_made_again_only_for_new_settings_or_content(derive, write):
    source = write("text", "a")
    assert [derive(source), derive(source), derive.made] == ["a", "a", 1]
    assert [derive(source, 2), derive(source, 1), derive.made] == ["a", "a", 2]
    assert [derive(write("moved/text", "a")), derive.made] == ["a", 2]
    assert [derive(write("text", "b")), derive.made] == ["b", 3]


def test_the_stored_file_serves_when_its_source_is_gone(derive, write):
    derive(source := write("text", "a"))
    source.unlink()
    assert derive(source) == "a"
    with pytest.raises(UserError, match="other does not exist"):
        derive(source.with_name("other"))
    with pytest.raises(UserError, match="tpyo/text does not exist.* made from"):
        derive(source.parent / "tpyo/text")


def test_a_sealed_store_gives_the_file_that_was_used_last(derive, write):
    derive(source := write("text", "a"))
    derive(write("text", "b"))
    assert derive(write("text", "unseen"), sealed=True) == "b"
    derive(write("text", "a"))
    assert derive(source, sealed=True) == "a"
    assert derive(write("namesake/text", "c"), sealed=True) == "c"
