import dataclasses
import json
import random
import subprocess
import sys
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

import nmexp
from nmexp.errors import UserError
from nmexp.runtime import translator as translator_module
from nmexp.runtime.frame_reader import Backend
from nmexp.runtime.long_lines import cut_points
from tests.toy import command, command_line, lines_of


@pytest.fixture(scope="module", params=["greedy", "beam"])
def translator(trained, request):
    return nmexp.load(trained.run, request.param)


@pytest.fixture(scope="module")
def sentences(trained):
    return lines_of(trained.folder / "test.en")


class Spy(Backend):
    """Records the batches that reach a backend, and runs out of memory above `most` rows."""

    def __init__(self, backend, most=10_000):
        self.backend, self.most, self.batches = backend, most, []
        self.batch_tokens = backend.batch_tokens

    def run(self, sources, *rest):
        if len(sources[0]) > self.most:
            raise MemoryError
        self.batches.append(sources[0])
        return self.backend.run(sources, *rest)

    def inside(self, translator):
        return dataclasses.replace(
            translator,
            engine=dataclasses.replace(
                translator.engine,
                reader=dataclasses.replace(translator.engine.reader, backend=self),
            ),
        )


def test_case_04_blank_lines_stay_blank_and_never_reach_the_model(translator, sentences):
    spy = Spy(translator.engine.reader.backend)
    assert spy.inside(translator).translate(["", "  ", "\u200b"]) == ["", "", ""]
    assert translator.translate([]) == spy.batches == []
    first, second = translator.translate(sentences[:2])
    assert translator.translate([sentences[0], "", " ", sentences[1]]) == [first, "", "", second]


def test_case_09_a_very_long_line_is_translated_in_pieces(translator, sentences, caplog):
    spy = Spy(translator.engine.reader.backend)
    lines = [sentences[0], " ".join(sentences * 10), sentences[1]]
    output = spy.inside(translator).translate(lines)
    tokens = [len(ids) for (ids,) in translator.encode(lines)]
    assert tokens[1] > 5000
    assert sum((batch >= 0).sum() for batch in spy.batches) == sum(tokens)
    assert output[1] == " ".join(translator.translate(sentences) * 10)
    assert len(output) == 3 and not caplog.text
    raw = dataclasses.replace(translator, text=None)
    assert raw.translate(lines) == output and "max_input_tokens=200: line 2." in caplog.text


@given(st.lists(st.sampled_from(["▁a", "▁B", "c", ".", ",", "。"]), min_size=1), st.integers(1, 9))
def test_pieces_cover_the_line_and_respect_the_limit(tokens, limit):
    points = cut_points(tokens, limit)
    assert (points[0], points[-1]) == (0, len(tokens))
    assert all(0 < end - start <= limit for start, end in pairwise(points))


def test_case_34_and_35_each_output_is_that_of_its_line_alone(translator, sentences, monkeypatch):
    monkeypatch.setattr(translator_module, "WINDOW_LINES", 70)
    pool = [*sentences[:20], " ".join(sentences[:9]), "Today", *[""] * 7]
    alone = {line: [each.text for each in translator.n_best([line], 3)[0]] for line in pool}
    lines = random.Random(0).choices(pool, k=200)
    assert translator.translate(lines) == [alone[line][0] for line in lines]
    n_best = [[each.text for each in ranked] for ranked in translator.n_best(lines, 3)]
    assert n_best == [alone[line] for line in lines]


def test_case_36_batches_keep_to_a_token_budget_and_halve_when_memory_ends(translator, sentences):
    lines = [*sentences, *sentences[:3], "the " * 1000]
    roomy, cramped = (
        Spy(translator.engine.reader.backend),
        Spy(translator.engine.reader.backend, most=3),
    )
    assert roomy.inside(translator).translate(lines) == cramped.inside(translator).translate(lines)
    assert max(batch.size for batch in roomy.batches) <= roomy.batch_tokens
    assert max(map(len, roomy.batches)) > 3


def test_a_bare_string_is_not_taken_for_a_list_of_letters(translator):
    with pytest.raises(UserError, match="list of sentences"):
        translator.translate("A sentence.")


def test_a_missing_value_is_not_taken_for_a_sentence(translator):
    with pytest.raises(UserError, match="must be strings, but one is nan"):
        translator.translate(["A sentence.", float("nan")])


def test_a_translator_works_after_a_fork(trained):
    script = """import multiprocessing, nmexp, sys
translator, lines = nmexp.load(sys.argv[1]), open(sys.argv[2]).readlines()
def both(): return translator.translate(lines), translator.translate(lines[:1])
expected = both()
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert pool.apply_async(both).get(30) == expected
"""
    arguments = [sys.executable, "-c", script, trained.run, trained.folder / "test.en"]
    assert subprocess.run(arguments).returncode == 0


def test_the_command_uses_the_last_runner_or_the_one_named(trained):
    source = (trained.folder / "test.en").read_bytes()
    for name, options in {"beam": [], "greedy": ["--runner", "greedy"]}.items():
        done = command("translate", trained.run, *options, stdin=source)
        assert done.stdout == (trained.run / f"test.{name}").read_bytes()
    assert b"Did you mean beam?" in command("translate", trained.run, "--runner", "baem").stderr


def test_case_01_and_04_standard_input_is_read_like_a_file(trained):
    done = command("translate", trained.run, "--n-best", "2", stdin=b"\xef\xbb\xbfa\rb\r\n\n \nc")
    assert [len(json.loads(line)) for line in done.stdout.splitlines()] == [2, 1, 1, 2]
    assert command("translate", trained.run).stdout == b""


def test_case_07_a_bad_byte_on_standard_input_gets_its_line(trained):
    done = command("translate", trained.run, stdin=b"a\nb\n\xc3\n")
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].startswith(b"standard input:3: byte 0xc3")


def test_case_08_pipes_and_logs_are_utf8_in_any_locale(trained):
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    source = (trained.folder / "test.en").read_bytes() + "Příliš\n".encode()
    done = command("translate", trained.run, stdin=source, **ascii_only)
    assert done.stdout == command("translate", trained.run, stdin=source).stdout
    assert done.stdout.count(b"\n") == 61 and not done.stdout.isascii()
    refused = command("translate", trained.folder / "Příliš", **ascii_only)
    assert "Příliš is not a run directory" in refused.stderr.decode()


def test_a_pipe_is_answered_line_by_line(trained, sentences):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(command_line("translate", trained.run), **pipes) as process:
        for line, expected in zip(sentences[:3], lines_of(trained.run / "test.beam"), strict=False):
            print(line, file=process.stdin, flush=True)
            assert process.stdout.readline() == f"{expected}\n"
    assert process.returncode == 0


def test_the_fast_path_never_imports_tensorflow(trained):
    script = "import nmexp, sys; nmexp.load(sys.argv[1]).translate(['a']); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script, trained.run]).split()
    assert b"kenlm" in modules and b"tensorflow" not in modules


def test_int8_gives_a_sentence_the_same_logits_whatever_its_batch_mates(trained, sentences):
    translator = nmexp.load(trained.run, "beam")
    lines = [" ".join(sentences[at : at + 1 + at % 4]) for at in range(60)]
    read, encoded = translator.engine.reader.read, translator.encode(lines)
    for ids, together in zip(encoded, read(encoded, lambda _, x: x.copy()), strict=True):
        assert (read([ids], lambda _, logits: logits.copy())[0] == together).all()
