import math
import sys
from collections.abc import Callable, Sequence, Sized
from dataclasses import dataclass, make_dataclass
from pathlib import Path
from typing import Any, Literal, Protocol, runtime_checkable

import pytest

from nmexp.config import ConfigError, read_config
from nmexp.ranges import Fraction, PositiveInt
from tests.config.toys import CATALOG, EXPERIMENT, Beam, Box, Main, Plain


@runtime_checkable
class Splits(Protocol):
    def split(self): ...


def taking(annotation):
    return make_dataclass("Schema", [("x", annotation)])


@pytest.mark.parametrize(
    ("annotation", "written", "expected", "refused"),
    [
        (int, "1", 1, "True"),
        (float, "1", 1.0, "True"),
        (float | int, "1", 1, '"1"'),
        (bool, "True", True, "1"),
        (str | None, "None", None, "1"),
        (Path, '"a/b"', Path("a/b"), "1"),
        (Literal[1, "a"], "1", 1, "True"),
        (Fraction, "0", 0.0, "1"),
        (list[PositiveInt] | None, "[1]", [1], "[1, 0]"),
        (Sequence[str], '("a")', ("a",), '"a"'),
        (tuple[float, ...], "[1, 2]", (1.0, 2.0), "[None]"),
        (tuple[str, int] | tuple[int], '("a", 1)', ("a", 1), '("a", 1, 2)'),
        (list[str] | tuple[str, str], '("a", "b")', ("a", "b"), '("a")'),
        (Callable[[float], float], "math.sin", math.sin, "math.pi"),
        (type[Plain], "runners.Beam", Beam, "toys.Box"),
        (Splits, '"a"', "a", "builtins.str"),
        (Sized, "[toys.Box]", [Box], "1"),
        ("int | None", "1", 1, "1.0"),
    ],
)
def test_annotations(build, mistakes, annotation, written, expected, refused):
    schema = taking(annotation)
    assert repr(build(f"[main]\nx={written}", schema).x) == repr(expected)
    [message] = mistakes(f"[main]\nx={refused}", schema=schema)
    assert message.startswith("a.ini:2: [main] x: ")


@pytest.mark.parametrize("annotation", [Any, object, "NotImportedHere"])
def test_annotations_that_accept_anything(build, annotation):
    assert build("[main]\nx=[(1, toys.Box)]", taking(annotation)).x == [(1, Box)]


def test_an_unresolvable_annotation_spoils_no_other(mistakes):
    @dataclass
    class Schema:
        x: "NotImportedHere"  # noqa: F821
        y: "PositiveInt"

    assert len(mistakes("[main]\nx=0\ny=0", schema=Schema)) == 1


def test_sections_are_built_once_and_named(read):
    config = read(EXPERIMENT.replace("[<beam>]", "[<beam>, <beam>]\nanything=<beam.encoder.name>"))
    main = config.build_main(Main)
    assert main.runners[0] is main.runners[1] is config.build_section("beam")
    assert (main.name, main.anything) == ("Untitled", "encoder")
    with pytest.raises(ConfigError, match="Did you mean beam"):
        config.build_section("baem")


@pytest.mark.parametrize("prefix", ["", "neuralmonkey.", "nmexp."])
def test_package_prefixes_are_optional(prefix):
    assert CATALOG.resolve(f"{prefix}runners.Beam") is Beam


def test_a_module_beside_the_file_is_found_again_from_a_dump(read, monkeypatch):
    text = "[main]\nanything=<mine>\n[mine]\nclass=beside.make\nany_key=1"
    config = read(text, name="project/a.ini")
    Path("project/beside.py").write_text("def make(name: str, **rest): return name, rest")
    with monkeypatch.context() as first_process:
        first_process.setattr(sys, "path", list(sys.path))
        assert config.build_main(Main).anything == ("mine", {"any_key": 1})
        del sys.modules["beside"]
    Path("dump.ini").write_text(config.dump())
    assert read_config(Path("dump.ini"), CATALOG).build_main(Main) == config.objects["main"]


@pytest.mark.parametrize("source", ["import not_installed", "def (", "raise SystemExit(1)"])
def test_a_module_that_fails_to_load_is_a_mistake(mistakes, source):
    Path("faulty.py").write_text(source)
    [message] = mistakes("[main]\nanything=<mine>\n[mine]\nclass=faulty.Mine")
    assert message.startswith("a.ini:4: [mine] class: importing faulty failed")
