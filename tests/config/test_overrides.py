import math
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.config.toys import EXPERIMENT, Beam, Main

TEXTS = [
    *("../x/y", "run.v2", "/tmp/a b", "2027", "007", "1e-4", "True", "None", "", "a=b", "3#4"),
    *("{x}/{", "50%%/%(a)s", "$HOME", "$x/y", 'it\'s "so"', "[a]", "(1)", "<beam>", "math.pi"),
]


@pytest.mark.parametrize("text", TEXTS)
def test_text_needs_no_quotes(build, text):
    assert build(EXPERIMENT, settings=[f"output={text}"]).output == text
    assert build(EXPERIMENT, variables=[f"out={text}"]).output == text
    assert build(EXPERIMENT, variables=[f"root={text}"]).output == f"{text}/base"


@pytest.mark.parametrize(
    ("key", "text", "expected"),
    [
        ("epochs", "3", 3),
        ("epochs", "$depth", 2),
        ("rate", "1e-4", 1e-4),
        ("period", "30", 30),
        ("period", "2h", "2h"),
        ("note", "None", None),
        ("name", '"in {root}"', "in runs"),
        ("files", '[a.en, b c, 1, "d,e"]', ["a.en", "b c", "1", "d,e"]),
        ("metric", "math.sin", math.sin),
        ("anything", "run.v2", "run.v2"),
        ("anything", "<beam.size>", 5),
    ],
)
def test_the_type_settles_the_reading(build, key, text, expected):
    assert getattr(build(EXPERIMENT, settings=[f"main.{key}={text}"]), key) == expected


def test_text_that_looks_like_a_module_imports_nothing(build):
    Path("launch.py").write_text("open('imported', 'w').close()")
    build(EXPERIMENT, settings=["note=launch.v2", "files=[launch.en]"])
    assert not Path("imported").exists()


def test_settings_can_make_a_section(build):
    overrides = ["runners=[<new>]", "new.class=runners.Beam", "new.precision=int8"]
    assert build(EXPERIMENT, settings=overrides).runners == [Beam(precision="int8")]


@pytest.mark.parametrize(
    ("overrides", "fragment"),
    [
        ({"variables": ["dept=3"]}, "Did you mean depth?"),
        ({"variables": ["depth"]}, "name=value"),
        ({"settings": ["baem.size=3"]}, "Did you mean beam?"),
        ({"settings": ["spare.content=3"]}, "reaches no section [spare]"),
        ({"settings": ["epoch=3"]}, "Did you mean epochs?"),
        ({"settings": ["epochs=many"]}, "whole number"),
        ({"settings": ["period=0"]}, "at least 1"),
        ({"settings": ["runners=[<baem>]", "beam.size=3"]}, "Did you mean beam?"),
        ({"settings": ["beam.class=Plain"]}, "Did you mean runners.Plain?"),
    ],
)
def test_a_bad_override_is_one_mistake(mistakes, overrides, fragment):
    [message] = mistakes(EXPERIMENT + "[spare]\nclass=toys.Box", **overrides)
    assert message.startswith("command line: ")
    assert fragment in message


def test_a_variable_may_be_meant_for_another_file(read):
    config = read(EXPERIMENT, variables=["root=x", "test=y"], unused_variables_ok=True)
    config.build_main(Main)
    assert config.used_variables == {"root", "out", "depth"}


def test_a_dump_is_the_file_with_overrides_applied(read):
    config = read(EXPERIMENT, settings=["beam.size=7"], variables=["root=2027/x", "depth=3"])
    config.build_main(Main)
    edited = EXPERIMENT.replace("=5", "=7").replace("=2", "=3").replace('"runs"', '"2027/x"')
    assert config.dump() == edited


def test_a_dump_pins_the_clock_and_the_environment(read, build, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(time, "strftime", lambda _: "then")
        earlier.setenv("N", "03")
        earlier.setenv("DATA", "/d")
        config = read('[vars]\nDATA="{DATA}/x"\n[main]\noutput="{DATA}/{TIME}/{N}"\nepochs=$N')
        main = config.build_main(Main)
        dump = config.dump()
    assert build(dump) == main == Main(output="/d/x/then/03", epochs=3)


@given(st.text() | st.sampled_from(TEXTS), st.sets(st.sampled_from(["name", "note", "anything"])))
def test_a_dump_builds_equal_objects(read, text, keys):
    written = '[main]\noutput="<{x}>"\n' + "".join(f"{key}=$x\n" for key in sorted(keys))
    config = read(written + "[beam]\nclass=toys.Box", variables=[f"x={text}"])
    before = config.dump()
    main = config.build_main(Main)
    for dump in (before, config.dump()):
        assert read(dump, name="dump.ini").build_main(Main) == main
