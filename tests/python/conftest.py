import pytest


@pytest.fixture(autouse=True)
def private_log(tmp_path, monkeypatch):
    monkeypatch.setenv("SPTUNE_DB", str(tmp_path / "log.db"))
    monkeypatch.delenv("SPTUNE_REQUIRE", raising=False)
    monkeypatch.setenv("SPTUNE_CACHE", str(tmp_path / "cache"))
