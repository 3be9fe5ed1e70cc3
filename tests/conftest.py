import gzip
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from tests import toy

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of real data beside the checkout. Tests that need it skip without it."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("no ../shared folder")
    return folder


@pytest.fixture
def write(tmp_path):
    """Writes text or bytes to a temporary file, compressed if its name ends in .gz."""

    def write(name, content):
        path = tmp_path / name
        data = content if isinstance(content, bytes) else content.encode()
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return path

    return write


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A tiny experiment, trained once by the real command. Tests that change it use `copied`."""
    folder = tmp_path_factory.mktemp("toy")
    toy.write_experiment(folder)
    done = toy.command("train", "toy.ini", cwd=folder)
    assert done.returncode == 0, done.stderr
    return toy.Trained(folder, done.stdout.decode(), done.stderr.decode())


@pytest.fixture
def copied(trained, tmp_path, monkeypatch):
    """The working directory is a copy of the trained experiment's."""
    shutil.copytree(trained.folder, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def untrained(tmp_path, monkeypatch):
    """The working directory holds the tiny experiment and its data."""
    toy.write_experiment(tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path
