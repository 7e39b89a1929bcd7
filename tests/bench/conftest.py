import pytest

from tests.support import frozen


@pytest.fixture
def repository(tmp_path, monkeypatch):
    """The simulated files that are the set osie-100 in this test."""
    folder = frozen.write_repository(tmp_path / "repository")
    frozen.freeze(folder, monkeypatch, tmp_path / "cache")
    monkeypatch.chdir(tmp_path)
    return folder
