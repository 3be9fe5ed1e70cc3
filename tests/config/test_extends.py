from pathlib import Path

import pytest

from tests.config.toys import EXPERIMENT, Beam, Encoder, Main, Plain

ENCODER = Encoder("encoder", depth=2)


@pytest.fixture(autouse=True)
def base(in_empty_folder):
    Path("base.ini").write_text(EXPERIMENT)


@pytest.mark.parametrize("spelling", ["<beam>", "beam", '"beam" ; remark'])
def test_a_section_extends_another(read, spelling):
    config = read(f"{EXPERIMENT}[wide]\nextends={spelling}\nsize=9")
    assert config.build_section("wide") == Beam(ENCODER, size=9)


def test_a_base_may_be_incomplete_and_counts_as_used(read):
    text = "[main]\nanything=<b>\n[a]\nwidth=4\n[b]\nextends=a\nclass=encoders.Encoder\ndepth=1"
    config = read(text, settings=["a.heads=4"])
    assert config.build_main(Main).anything == Encoder("b", depth=1, width=4, heads=4)
    assert config.warnings == []


@pytest.mark.parametrize("header", ['extends="../base.ini"', '[main]\nextends="../base.ini"'])
def test_an_ablation_is_three_lines(build, header):
    main = build(f"{header}\n[vars]\ndepth=6", name="ablations/deep.ini")
    assert main == Main(output="runs/base-deep", runners=[Beam(Encoder("encoder", 6), size=5)])


def test_a_new_class_drops_only_the_inherited_keys_it_does_not_take(build, mistakes):
    child = 'extends="base.ini"\n[beam]\nclass=runners.Plain\n'
    assert build(child).runners == [Plain(ENCODER)]
    assert build(EXPERIMENT, settings=["beam.class=runners.Plain"]).runners == [Plain(ENCODER)]
    assert mistakes(child + "size=2")[0].startswith("a.ini:4: [beam] size")


def test_a_new_class_drops_keys_of_a_section_that_inherited_the_old(build):
    overrides = ["runners=[<wide>]", "wide.class=runners.Plain"]
    main = build(EXPERIMENT + "[wide]\nextends=beam\nsize=9", settings=overrides)
    assert main.runners == [Plain(ENCODER)]


@pytest.mark.parametrize(
    ("own", "overrides", "output"),
    [
        ("", {}, "runs/base-b-a"),
        ("", {"variables": ["depth=3"]}, "runs/base-b-a"),
        ('[vars]\nout="runs/x/"', {}, "runs/x-b-a"),
        ('[main]\noutput="mine"', {}, "mine"),
        ("", {"settings": ["output=here"]}, "here"),
        ("", {"variables": ["out=2027"]}, "2027"),
        ("", {"variables": ["root=/tmp"]}, "/tmp/base"),
    ],
)
def test_an_inherited_output_gains_the_childs_name(read, build, own, overrides, output):
    Path("b.ini").write_text("extends=base.ini")
    config = read(f'extends="b.ini"\n{own}', **overrides)
    assert config.build_main(Main).output == output
    assert build(config.dump(), name="elsewhere/dump.ini") == config.objects["main"]


@pytest.mark.parametrize(
    ("text", "fragment"),
    [
        ('extends="bse.ini"', "Did you mean base.ini?"),
        ('extends="./a.ini"', "cycle"),
        ('extends="base.ini', "quote"),
        ('extends="base.ini"\n[beam]\nextends=<encodr>', "Did you mean encoder?"),
        ("[main]\nanything=<a>\n[a]\nextends=b\n[b]\nextends=a", "a -> b -> a"),
    ],
)
def test_a_bad_base_is_one_mistake(mistakes, text, fragment):
    [message] = mistakes(text)
    assert fragment in message


def test_an_inherited_mistake_is_placed_in_the_base(mistakes):
    Path("base.ini").write_text(EXPERIMENT.replace("size=5", "size=0"))
    [message] = mistakes('extends="base.ini"\n[main]\nrunners=[<beam>, <b>]\n[b]\nextends=beam')
    assert message.startswith("base.ini:17: [beam] size")
