import sys
from pathlib import Path

import pytest

from nmexp.config import ConfigError, read_config
from tests.config.toys import CATALOG, Main


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.fixture(scope="session")
def read():
    def read(text, name="a.ini", **overrides):
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return read_config(path, CATALOG, **overrides)

    return read


@pytest.fixture(scope="session")
def build(read):
    return lambda text, schema=Main, **options: read(text, **options).build_main(schema)


@pytest.fixture(scope="session")
def mistakes(build):
    def mistakes(text, **options):
        with pytest.raises(ConfigError) as caught:
            build(text, **options)
        return str(caught.value).splitlines()

    return mistakes
