import bz2
import gzip
import io
import lzma
import tarfile
import zipfile

import pytest
from backports import zstd

from nmexp.errors import UserError
from nmexp.files import decode_lines, read_lines, write_lines
from nmexp.lm.contents import listed_words
from nmexp.lm.model import NgramModel
from tests.corpora import invented_pairs, text
from tests.toy import succeeds

LINES = [target for _, target in invented_pairs(3000)]
CONTENT = text(LINES).encode()


def zipped(content, *others):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name in ("corpus/text.de", *others):
            archive.writestr(name, content)
    return stream.getvalue()


MODULES = {"gz": gzip, "xz": lzma, "bz2": bz2, "zst": zstd}
PACKERS = {suffix: module.compress for suffix, module in MODULES.items()} | {"zip": zipped}


@pytest.mark.parametrize("suffix", PACKERS)
def test_a_compressed_text_is_read_by_its_name_by_its_content_and_as_a_stream(tmp_path, suffix):
    packed = PACKERS[suffix](CONTENT)
    for path in (tmp_path / f"text.{suffix}", tmp_path / "text"):
        path.write_bytes(packed)
        assert list(read_lines(path)) == LINES
    assert list(decode_lines(io.BytesIO(packed), "standard input")) == LINES


@pytest.mark.parametrize("suffix", MODULES)
def test_concatenated_compressed_files_are_read_to_the_end(tmp_path, suffix):
    (path := tmp_path / f"text.{suffix}").write_bytes(PACKERS[suffix](CONTENT) * 2)
    assert list(read_lines(path)) == LINES * 2


@pytest.mark.parametrize("suffix", PACKERS)
def test_a_cut_or_misnamed_compressed_file_is_refused(tmp_path, suffix):
    packed = PACKERS[suffix](CONTENT)
    for content in [packed[: len(packed) // 2], packed[:-3], *[CONTENT] * (suffix != "zip")]:
        (path := tmp_path / f"text.{suffix}").write_bytes(content)
        with pytest.raises(UserError, match=f"text.{suffix}: the compressed file is damaged"):
            list(read_lines(path))


@pytest.mark.parametrize("suffix", MODULES)
def test_an_output_is_compressed_as_its_name_says(tmp_path, suffix):
    write_lines(path := tmp_path / f"out.{suffix}", LINES)
    assert MODULES[suffix].decompress(path.read_bytes()) == CONTENT


def test_an_archive_of_several_files_is_named_as_such(write):
    with pytest.raises(UserError, match=r"zip archive of 2 files \(corpus/text.de, _about.txt\)"):
        list(read_lines(write("a.zip", zipped(CONTENT, "_about.txt"))))
    with tarfile.open(path := write("a.tgz", ""), "w:gz") as archive:
        archive.add(write("text", CONTENT))
    with pytest.raises(UserError, match="a.tgz is a tar archive. Unpack it"):
        list(read_lines(path))


def test_folders_and_the_hidden_files_of_macos_do_not_count_in_a_zip(write):
    packed = zipped(CONTENT, "corpus/", "__MACOSX/corpus/._text.de")
    assert list(read_lines(write("a.zip", packed))) == LINES


@pytest.mark.parametrize("suffix", ["xz", "zst"])
def test_a_compressed_language_model_is_written_and_loaded(write, tmp_path, capsys, suffix):
    source, arpa = write(f"text.{suffix}", PACKERS[suffix](CONTENT)), tmp_path / f"lm.arpa.{suffix}"
    succeeds(capsys, "lm", source, "--order", "2", "--output", arpa)
    word = LINES[0].split()[0]
    assert word in NgramModel(arpa).kenlm and word in listed_words(arpa)
