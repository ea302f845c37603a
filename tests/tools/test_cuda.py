"""The verbs with `--target cuda`: on the stand-in driver, and with no driver at all."""

import ctypes

import numpy as np
import pytest
import scipy.sparse

CUDA = ("--target", "cuda")
GRAPH = "gen:social,nodes=60,degree=4"


def has_driver():
    try:
        return bool(ctypes.CDLL("libcuda.so.1"))
    except OSError:
        return False


@pytest.fixture
def on_gpu(sptune, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(sptune.path.parents[1] / "stand-in"))
    return lambda *words, **options: sptune.json(*words, *CUDA, **options)


def test_a_tuned_record_is_found_and_run_on_that_gpu_only(sptune, on_gpu):
    sptune("gen", GRAPH, "-o", "graph.npz")
    workload = ("spmm", "graph.npz", "--dim", "F=8")
    (tuned,) = on_gpu("tune", *workload, "--trials", 6)
    assert (tuned["trials"], tuned["failures"]) == (6, 0)
    assert "block.x" in tuned["schedule"]
    assert on_gpu("best", *workload)[0]["schedule"] == tuned["schedule"]
    assert sptune.json("best", *workload, status=1) == []
    assert on_gpu("show", *workload, "--stage", "ptx")["source"] == "tuned"

    x = np.random.default_rng(0).integers(-9, 9, (60, 8)).astype(np.float32)
    y = sptune.apply(*workload, *CUDA, X=x)
    np.testing.assert_array_equal(y, scipy.sparse.load_npz("graph.npz") @ x)


def test_check_passes_and_can_fail(on_gpu, monkeypatch):
    assert on_gpu("check", "gemm")[0]["ok"]
    monkeypatch.setenv("STAND_IN_ALLOW_RACES", "1")
    monkeypatch.setenv("STAND_IN_DROP_BARRIER", "0")
    assert not on_gpu("check", "gemm", status=1)[0]["ok"]


@pytest.mark.usefixtures("on_gpu")
def test_a_driver_without_a_gpu_says_so(sptune, monkeypatch):
    monkeypatch.setenv("STAND_IN_FAIL", "cuInit")
    assert "needs a GPU" in sptune.error("tune", "spmm", GRAPH, *CUDA)


@pytest.mark.skipif(has_driver(), reason="NVIDIA's driver is installed")
@pytest.mark.parametrize("words", [("tune", "spmm", GRAPH), ("check",), ("best",)])
def test_a_missing_driver_is_named(sptune, words):
    assert "NVIDIA's driver, which is missing: libcuda.so.1" in sptune.error(*words, *CUDA)
    assert not sptune.db.exists()


def test_ptx_is_shown_with_or_without_a_gpu(sptune):
    assert ".entry launch0(" in sptune("show", "spmm", GRAPH, "--stage", "ptx", *CUDA).stdout
    assert "PTX is for the target cuda" in sptune.error("show", "spmm", GRAPH, "--stage", "ptx")
