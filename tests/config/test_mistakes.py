from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmexp.config import ConfigError
from nmexp.config.limits import MAX_DEPTH
from tests.config.toys import EXPERIMENT, Main


@pytest.mark.parametrize(
    ("old", "new", "start", "fragment"),
    [
        ('root="runs"', 'root="runs', "2: [vars] root", "quote is not closed"),
        ('root="runs"', 'root="ru\nns"', "2: [vars] root", "quote is not closed"),
        ("[<beam>]", '[<beam>,\n"a, "b"]', "9: [main] runners", "quote is not closed"),
        ("[<beam>]", "[<beam>,", "8: [main] runners", "bracket [ is not closed"),
        ("[<beam>]", "[<beam> <beam>]", "8: [main] runners", "comma"),
        ("depth=$depth", "dept=$depth", "12: [encoder] dept", "Did you mean depth?"),
        ("depth=$depth", "depth 2", "12: [encoder] depth", "key=value"),
        ("depth=$depth", "depth=", "12: [encoder] depth", "missing"),
        ("depth=$depth", "", "10: [encoder] depth", "missing"),
        ("depth=$depth", "depth=$dpeth", "12: [encoder] depth", "Did you mean depth?"),
        ("{root}", "{rot}", "3: [vars] out", "Did you mean root?"),
        ("{root}", "{root.__class__}", "3: [vars] out", "braces"),
        ("{root}", "{root:.2f}", "3: [vars] out", "cannot be formatted"),
        ('"runs"', '"{out}"', "2: [vars] root", "out -> root -> out"),
        ("runners.Beam", "runners.beam", "15: [beam] class", "Did you mean runners.Beam?"),
        ("runners.Beam", "tf.train.Bx", "15: [beam] class", "Did you mean tf.train.Box?"),
        ("runners.Beam", "encoders.imagenet.Net", "15: [beam] class", "only text"),
        ("runners.Beam", "math.pi", "15: [beam] class", "not a class or function"),
        ("class=runners", "clas=runners", "15: [beam] clas", "Did you mean class?"),
        ("<encoder>", "<encodr>", "16: [beam] encoder", "Did you mean encoder?"),
        ("size=5", "size=<encoder.wdth>", "17: [beam] size", "Did you mean width?"),
        ("size=5", 'size="5"', "17: [beam] size", 'expected a whole number, not "5"'),
        ("size=5", "size=0", "17: [beam] size", "at least 1"),
        ("size=5", "size=true", "17: [beam] size", "Did you mean True?"),
        ("size=5", 'precision="int9"', "17: [beam] precision", "Did you mean int8?"),
        ("[<beam>]", "[<encoder>]", "8: [main] runners", "Plain, not <encoder>"),
        ("$depth", "2\nparent=<beam>", "13: [encoder] parent", "beam -> encoder -> beam"),
        ("$depth", "2\nheads=3", "13: [encoder] heads", "must divide"),
        ("$depth", "2\nwidth=7", "10: [encoder] heads", "must divide"),
        ("$depth", "2\nheads=0", "10: [encoder]", "ZeroDivisionError"),
        ("size=5", "size=5\nSize=6", "18: [beam] size", "first is on line 17"),
        ("size=5", "size=5\n[encoder]\ndepth=1", "18: [encoder]", "first is on line 10"),
        ("[beam]", "[beam", "14: [beam]", "[section]"),
        ("[main]", "[Main]", "6: [Main]", "[main]"),
        ("[vars]", "epochs=1\n[vars]", "1: epochs", "before any"),
    ],
)
def test_case_40_one_mistake_gives_one_located_message(mistakes, old, new, start, fragment):
    [message] = mistakes(EXPERIMENT.replace(old, new))
    assert message.startswith(f"a.ini:{start}: ")
    assert fragment in message


def test_case_40_percent_and_hash_in_a_path(build):
    main = build('[main]\noutput="a#1/50%/b;c%20d" # remark\nfiles=["#", "%"]')
    assert (main.output, main.files) == ("a#1/50%/b;c%20d", ["#", "%"])


def test_case_40_all_mistakes_come_at_once_in_line_order(mistakes):
    text = EXPERIMENT.replace('"runs"', '"runs').replace("=2", "=0").replace("size", "sise")
    messages = mistakes(text.replace("<beam>", "<beam>, <x>, <y>"))
    assert [int(message.split(":")[1]) for message in messages] == [2, 8, 8, 12, 17]


def test_mistakes_out_of_reach_are_warnings(read):
    config = read(EXPERIMENT + '[spare]\nclass=runners.Beam\nsize=0\nencoder="open\n')
    config.build_main(Main)
    assert [warning.line for warning in config.warnings] == [18, 20, 21]
    assert set(config.objects) == {"main", "encoder", "beam"}
    with pytest.raises(ConfigError) as caught:
        config.build_section("spare")
    assert caught.value.mistakes == config.warnings[1:]


def test_a_later_mistake_is_placed_by_its_owner(read):
    config = read(EXPERIMENT)
    main = config.build_main(Main)
    assert str(config.mistake(main.runners[0], "size", "no.")) == "a.ini:17: [beam] size: no."
    assert str(config.mistake(main, "epochs", "no.")) == "a.ini:6: [main] epochs: no."


def chain(first, link, length):
    return first + "".join(link.format(this=n + 1, last=n) for n in range(length))


VARIABLES = "[main]\nanything=$v{}\n[vars]\nv0=1\n".format
SECTIONS = "[main]\nanything=<s{}>\n[s0]\nclass=toys.Box\n".format
REFERENCE = "[s{this}]\nclass=toys.Box\ncontent=<s{last}>\n"
TOO_MUCH = {
    "brackets": ("[main]\nanything=" + "[" * 100_000, "deep"),
    "variables": (chain(VARIABLES(2000), "v{this}=[$v{last}]\n", 2000), "deep"),
    "references": (chain(SECTIONS(2000), REFERENCE, 2000), "deep"),
    "extends": (chain(SECTIONS(2000), "[s{this}]\nextends=s{last}\n", 2000), "deep"),
    "long text": (chain(VARIABLES(60), 'v{this}="{{v{last}}}{{v{last}}}"\n', 60), "expand"),
    "long list": (chain(VARIABLES(30), "v{this}=[$v{last}, $v{last}]\n", 30), "expand"),
    "width": ('[main]\nname="{TIME:999999999999}"', "width"),
    "digits": ("[main]\nepochs=" + "9" * 5000, "too large"),
    "file": ("; remark\n" * 120_000, "characters"),
    "prose": ("Not an INI file at all.\n" * 10_000, "Stopped after"),
}


@pytest.mark.parametrize("name", TOO_MUCH)
def test_past_a_limit(mistakes, name):
    text, fragment = TOO_MUCH[name]
    assert fragment in mistakes(text)[-1]


def test_all_depth_limits_can_be_met_at_once(build):
    deepest = "content=" + "[" * MAX_DEPTH + "]" * MAX_DEPTH + "\n"
    assert build(chain(SECTIONS(MAX_DEPTH - 1) + deepest, REFERENCE, MAX_DEPTH - 1))


scraps = st.text(max_size=3) | st.sampled_from(
    [
        *'[]()<>{}"$%~=,;#.\n',
        *("\n[main]\n", "\n[vars]\n", "\n[beam]\n", "\n[DEFAULT]\n", "\nextends=", "\nclass="),
        *("\nanything=", "\noutput=", "<beam>", "<main>", "$out", "%(size)s", "toys.Box", "1"),
    ]
)
noise = st.lists(scraps, max_size=6).map("".join)


@given(st.integers(0, len(EXPERIMENT)), noise, st.lists(noise, max_size=1))
def test_arbitrary_text_builds_or_is_refused(read, position, insertion, texts):
    with suppress(ConfigError):
        text = EXPERIMENT[:position] + insertion + EXPERIMENT[position:]
        config = read(text, settings=[f"anything={text}" for text in texts])
        main = config.build_main(Main)
        assert read(config.dump(), name="dump.ini").build_main(Main) == main
