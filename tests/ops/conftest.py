import pytest
import torch
from operator_checks import Entries


@pytest.fixture(autouse=True)
def seeded_with_an_empty_log(tmp_path, monkeypatch):
    torch.manual_seed(0)
    monkeypatch.setenv("SPTUNE_DB", str(tmp_path / "log.db"))
    monkeypatch.delenv("SPTUNE_REQUIRE", raising=False)


@pytest.fixture(params=[torch.float32, torch.float64], ids=str)
def dtype(request):
    return request.param


@pytest.fixture
def a():
    return Entries()
