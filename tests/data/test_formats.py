import csv
import gzip
import io
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmexp.catalog import CATALOG, text
from nmexp.config import ConfigError
from nmexp.data.columns import csv_reader, tsv_reader
from nmexp.data.t2t import T2T_READER, T2T_WRITER
from nmexp.data.writers import Writer
from nmexp.errors import UserError


@given(st.text("aé1中 ,_'\u00a0"))
def test_t2t_tokens_are_undone(sentence):
    assert T2T_WRITER.detokenize(T2T_READER.tokenize(sentence)) == sentence.strip(" ")


def test_csv_cells_are_what_the_standard_library_wrote(write):
    @given(st.lists(st.lists(st.text('a,"\t\u2028'), min_size=3, max_size=3)))
    def check(rows):
        csv.writer(table := io.StringIO()).writerows(rows)
        lines = csv_reader(2).lines(write("table.csv", table.getvalue()))
        assert list(lines) == [row[1] for row in rows]

    check()


def test_quotes_and_empty_cells_in_tsv_stay_as_they_are(write):
    path = write("table.tsv.gz", '"Hi\t"a" b"\n\t"\n"\t\n')
    assert list(tsv_reader(2).lines(path)) == ['"a" b"', '"', ""]


@pytest.mark.parametrize(
    ("content", "message"),
    [("a,b\nc\n", "table:2: column 2 is wanted"), ('a,b\nc,"d\ne,f"\n', "table:2: the row cannot")],
)
def test_a_bad_row_is_named(write, content, message):
    with pytest.raises(UserError, match=message):
        list(csv_reader(2).lines(write("table", content)))


def test_a_dataset_uses_its_readers_and_each_outputs_own_writer(section, write):
    write("table", "x\tÇa, y  va\n".encode("latin-1"))
    write("plain", "Ça, y  va\n")
    data = section(
        r"""
        [data]
        class=dataset.load
        series=["cell", "tokens"]
        data=[("table", <column>), ("plain", readers.plain_text_reader.T2TReader)]
        outputs=[("out", "a.gz", <writer>), ("out", "b")]
        [column]
        class=readers.plain_text_reader.column_separated_reader
        column=2
        delimiter="\t"
        encoding="latin-1"
        [writer]
        class=writers.plain_text_writer.t2t_tokenized_text_writer
        encoding="utf-16"
        """
    )
    series = data.read()
    assert series == {"cell": ["Ça, y  va"], "tokens": ["Ça ,▁ y ▁▁ va"]}
    for name, path in data.output_paths:
        data.write(name, path, series["tokens"])
    assert gzip.decompress(Path("a.gz").read_bytes()).decode("utf-16") == "Ça, y  va\n"
    assert Path("b").read_text("utf-8") == "Ça ,▁ y ▁▁ va\n"


def test_a_character_that_the_encoding_lacks_leaves_no_file(tmp_path):
    with pytest.raises(UserError, match="out:2: latin-1 has no '中'"):
        Writer("latin-1").write(tmp_path / "out", ["a", "中"])
    assert not list(tmp_path.iterdir())


def test_every_name_leads_to_code():
    assert all(CATALOG.resolve(name) for names in text.TARGETS.values() for name in names)


@pytest.mark.parametrize(
    "name",
    [
        "readers.image_reader.imagenet_reader",
        "readers.string_vector_reader.get_string_vector_reader",
        "processors.speech.SpeechFeaturesPreprocessor",
        "processors.german.GermanPostprocessor",
        "processors.alignment.WordAlignmentPreprocessor",
        "vocabulary.initialize_vocabulary",
        "evaluators.BeerWrapper",
        "evaluators.bleu_ref.BLEUReferenceImplWrapper",
        "evaluators.f1_bio.F1Evaluator",
        "evaluators.MeanSquaredErrorEvaluator",
    ],
)
def test_what_is_left_out_is_refused_by_name(section, name):
    with pytest.raises(ConfigError, match=f"{name} is not supported: "):
        section(f"[it]\nclass={name}")
