"""The verbs, as a user types them."""

import re
import shlex
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

BANNER = "%%MatrixMarket matrix coordinate real general\n"


@pytest.fixture
def a(sptune):
    matrix = sp.random_array((40, 30), density=0.1, rng=0)
    sp.save_npz("a.npz", matrix)
    return matrix


def features(*shape):
    return np.random.default_rng(1).integers(-8, 8, shape).astype(np.float32)


def write(name, text):
    Path(name).write_text(text)
    return name


def test_the_command_does_not_load_libtorch(sptune):
    assert "torch" not in subprocess.check_output(["ldd", sptune.path], text=True)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "Usage"),
        ("fly", "`sptune` has no verb 'fly'; see `sptune --help`"),
        ("tunee spmm", "no verb 'tunee'; did you mean 'tune'?"),
        ("db stat", "`sptune db` has no verb 'stat'; did you mean 'stats'?"),
        ("tune spmm gen:mesh --trails 3", "no option '--trails'; did you mean '--trials'?"),
        ("report --ouput=r.html", "no option '--ouput'; did you mean '--output'?"),
        ("show spmm gen:mesh F=8", "`sptune show` has no place for 'F=8'"),
        ("show spmm gen:mesh --dim f=8", "did you mean 'F'?"),
        ("show spmm gen:mesh --set reduse=max", "did you mean 'reduce'?"),
        ("show spmm gen:mesh --set reduce=maxx", "did you mean 'max'?"),
        ("show spmm gen:mesh --set gradients=X", "did you mean 'gradient'?"),
        ("model train --threads 2", "`sptune model train` has no option '--threads'"),
        ("model eval --cpu haswell", "`sptune model eval` has no option '--cpu'"),
        ("model train --target cpu:haswell", "one model serves every CPU"),
        ("db prune --target cuda", "`sptune db prune` has no option '--target'"),
        ("info", "GRAPH is required"),
        ("show spnm", "spmm"),
        ("show spmm", "spmm needs a graph"),
        ("show spmm gen:mesh --target gpu", "must be cpu, cpu:NAME, cuda or cuda:N, not 'gpu'"),
        ("show spmm gen:mesh --stage ptx", "PTX is for the target cuda"),
        ("show spmm gen:mesh --dim F", "--dim needs NAME=VALUE, not 'F'"),
        ("show spmm gen:mesh --dim F=wide", "--dim F needs a whole number"),
        ("show spmm gen:mesh --dim F=8,16", "--dim lists 2 sizes for F"),
        ("show spmm gen:mesh --dtype f8", "unknown type 'f8'"),
        ("show spmm gen:mesh --threads 0", "--threads needs a whole number from 1"),
        ("show spmm gen:mesh --set reduce=median", "median"),
        ("tune spmm gen:mesh --dim F=2000000000", "needs more memory than there is"),
        ("run spmm gen:mesh", "--in X=FILE.npy"),
        ("run spmm gen:mesh --in X=a.npy --in X=b.npy", "--in gives X twice"),
    ],
)
def test_usage_errors(sptune, line, message):
    assert message in sptune.error(*shlex.split(line))


@pytest.mark.parametrize(("binder", "notes"), [("j", 1), ("j in A[i]", 0)])
def test_a_forgotten_walk_gets_a_note(sptune, binder, notes):
    signature = "op f(A: [M, sparse N], X: [N]) -> (Y: [M])"
    op = write("f.sp", f"{signature} {{\nY[i] = sum({binder}) A[i, j] * X[j] }}")
    note = "f.sp:2:1: Y visits every pair of i and j; for the stored entries alone, write j in A[i]"
    assert sptune("show", op, "gen:mesh,nodes=9").stderr.count(note) == notes


def test_ops(sptune):
    names = [op["name"] for op in sptune.json("ops")]
    assert {"spmm", "sddmm", "gemm"} <= set(names)
    assert [line.split()[0] for line in sptune("ops").stdout.splitlines()] == names
    assert "op spmm(" in sptune("ops", "spmm").stdout


def test_info(sptune, a):
    info = sptune.json("info", "a.npz")
    assert (info["rows"], info["cols"], info["nnz"]) == (40, 30, a.nnz)
    assert info["max_degree"] == np.bincount(a.row).max()
    assert info["hash"] in sptune("info", "a.npz").stdout


@pytest.mark.parametrize("dtype", ["f4", ">f4", "f8", "f2", "i8", "i1", "u2", ">i2", "?"])
@pytest.mark.parametrize("order", ["C", "F"])
def test_run_takes_any_array(sptune, a, dtype, order):
    x = np.asarray(abs(features(30, 5)) if dtype == "u2" else features(30, 5), dtype, order=order)
    y = sptune.apply("spmm", "a.npz", X=x)
    assert y.dtype == {"f8": "f8", "f2": "f2"}.get(dtype, "f4")
    tolerance = 50 * np.finfo(y.dtype).eps
    assert_allclose(y, a @ x.astype(float), rtol=tolerance, atol=tolerance)


def test_bad_arrays(sptune, a):
    def error(array=None, out="Y=y.npy"):
        if array is not None:
            np.save("x.npy", array)
        return sptune.error("run", "spmm", "a.npz", "--in", "X=x.npy", "--out", out)

    assert re.search(r"X.*31.*30|30.*X.*31", error(features(31, 4)))
    assert "x.npy: its elements are complex" in error(np.zeros((30, 4), complex))
    assert "has no output 'Z'; it has Y" in error(features(30, 4), out="Z=y.npy")
    Path("x.npy").write_bytes(Path("x.npy").read_bytes()[:-4])
    assert "the data has 476 of 480 bytes" in error()
    assert not Path("y.npy").exists()


@pytest.mark.parametrize("name", ["g.mtx", "csr.npz", "csc.npz", "coo.npz"])
def test_an_edge_sends_to_its_row(sptune, name):
    edge = sp.coo_array(([1.0], ([1], [0])), (2, 2))
    scipy.io.mmwrite(name, edge) if name == "g.mtx" else sp.save_npz(name, edge.asformat(name[:3]))
    assert sptune.apply("spmm", name, X=[1.0, 0.0]).tolist() == [0, 1]
    assert sptune.apply("spmm", name, "--transpose", X=[0.0, 1.0]).tolist() == [1, 0]
    assert sptune.apply("spmm", name, "--set", "reduce=max", X=[-3.0, 5.0]).tolist() == [0, -3]


def test_a_triple_sends_from_head_to_tail(sptune):
    triples = write("g.tsv", "0\t1\t1\n")
    for op in ["rgcn", "rgcn_hetero"]:
        y = sptune.apply(op, triples, X=[[1.0], [0.0]], W=[[[5.0]], [[7.0]]])
        assert y.tolist() == [[0], [7]]


@pytest.mark.parametrize(("reduce", "expected"), [("sum", 10), ("mean", 2), ("max", 2)])
def test_duplicate_edges_stay_apart(sptune, reduce, expected):
    graph = write("g.mtx", BANNER + "2 2 5\n" + "2 1 1\n" * 5)
    y = sptune.apply("spmm", graph, "--set", f"reduce={reduce}", X=[2.0, 0.0])
    assert y.tolist() == [0, expected]


@pytest.mark.parametrize("rows", [0, 3])
def test_no_entries(sptune, rows):
    graph = write("g.mtx", BANNER + f"{rows} 3 0\n")
    assert_array_equal(sptune.apply("spmm", graph, X=features(3, 4)), np.zeros((rows, 4)))


def test_edge_data_is_in_the_order_of_the_file(sptune):
    graph = write("g.mtx", BANNER.replace("general", "symmetric") + "3 3 3\n3 1 2\n1 1 5\n2 1 3\n")
    theirs = scipy.io.mmread(graph)
    u, v, weights = features(3, 4), features(3, 4)[::-1], np.arange(5.0)
    expected = (u[theirs.row] * v[theirs.col]).sum(axis=1)
    assert_array_equal(sptune.apply("sddmm", graph, U=u, V=v, out="E"), expected)
    theirs.data = weights
    assert_array_equal(sptune.apply("spmm", graph, X=u, A=weights), theirs @ u)


def test_further_structures_and_indices(sptune):
    tensor = write("t.tns", "1 1 1 2\n1 2 2 3\n2 2 1 5\n")
    mask = write("mask.tns", "1 2 2 1\n2 1 1 1\n")
    assert sptune.apply("masked_tensor_sum", tensor, "--in", f"mask={mask}").tolist() == [3, 0]
    assert sptune.apply("segment_reduce", offsets=[0, 2, 2, 3], X=[1.0, 2, 4]).tolist() == [3, 0, 4]
    y = sptune.apply("scatter_nd", data=np.zeros(3), indices=[[-1]], updates=[7.0])
    assert y.tolist() == [0, 0, 7]


def test_bsr_keeps_its_blocks_where_the_operator_has_blocks(sptune, a):
    sp.save_npz("blocks.npz", a.tobsr((2, 3)))
    x = features(30, 4).astype(float)
    assert_allclose(
        sptune.apply("bsr_spmm", "blocks.npz", X=x.reshape(10, 3, 4)).reshape(40, 4), a @ x
    )


@pytest.mark.parametrize("stage", ["program", "schedule", "loops", "flat", "llvm", "asm"])
def test_show(sptune, a, stage):
    shown = sptune("show", "spmm", "a.npz", "--stage", stage).stdout
    assert shown.strip()
    assert sptune.json("show", "spmm", "a.npz", "--stage", stage)["text"].strip() == shown.strip()


def test_a_given_schedule(sptune, a):
    x = features(30, 9).astype(float)
    given = ["spmm", "a.npz", "--schedule", write("mine.txt", "split f 4 -> fo fi\n")]
    assert_allclose(sptune.apply(*given, X=x), a @ x)
    assert sptune.json("run", *given, "--in", "X=X.npy")["source"] == "given"
    write("mine.txt", "split f 4 -> fo fi\nfuse i j -> e\n")
    assert re.search("cannot `fuse i j -> e`: j (reduces|is not)", sptune.error("show", *given))
    write("mine.txt", "split nothing 4 -> fo fi\n")
    assert re.search("mine.txt: .*nothing", sptune.error("show", *given))


def test_check(sptune):
    results = sptune.json("check")
    assert [result["name"] for result in results] == [op["name"] for op in sptune.json("ops")]
    assert all(result["ok"] and result["kernels"] > 0 for result in results)


def test_without_a_log(sptune, a):
    np.save("x.npy", features(30, 8))
    assert sptune.json("best", status=1) == []
    assert sptune.json("run", "spmm", "a.npz", "--in", "X=x.npy")["source"] == "default"
    assert not sptune.db.exists()


def test_look_up(sptune, a, monkeypatch):
    """One tuning run, then the same log asked in many ways."""

    def run(graph="a.npz", *options, width=8):
        np.save("x.npy", features(30, width))
        found = sptune.json("run", "spmm", graph, "--in", "X=x.npy", "--out", "Y=y.npy", *options)
        return f"{found['source']}: {found['reason']}"

    def change_log(statement):
        with closing(sqlite3.connect(sptune.db)) as log, log:
            log.execute(statement)

    [tuned] = sptune.json("tune", "spmm", "a.npz", "--dim", "F=8", "--trials", 4)
    scipy.io.mmwrite("a.mtx", a)
    sp.save_npz("other.npz", sp.random_array((40, 30), density=0.1, rng=1))
    for words in [[], ["spmm"], ["spmm", "a.mtx", "--dim", "F=4,8"]]:
        [best] = sptune.json("best", *words)
        assert (best["op"], best["dims"]["F"]) == ("spmm", 8)
        assert (best["schedule"], best["trials"]) == (tuned["schedule"], tuned["trials"])
    for words in ["sddmm", "spmm other.npz", "spmm --dim F=4", "spmm --set reduce=max"]:
        assert sptune.json("best", *words.split(), status=1) == []

    assert run("a.mtx") == "tuned: "
    assert_allclose(np.load("y.npy"), a @ features(30, 8), rtol=1e-5, atol=1e-5)
    assert re.match("similar: .*F=8", run(width=16))
    assert re.match("similar: .*threads", run("a.npz", "--threads", 77))
    assert re.match(r"similar: .*another graph \(a.npz\)", run("other.npz"))
    assert run("a.npz", "--set", "reduce=max").startswith("default: ")
    with monkeypatch.context() as patch:
        patch.setenv("SPTUNE_REQUIRE", "tuned")
        assert run() == "tuned: "
        assert "SPTUNE_REQUIRE" in sptune.error("run", "spmm", "other.npz", "--in", "X=x.npy")

    change_log("UPDATE trials SET pack_seconds = 1, seconds = 1e-4, default_seconds = 2e-4")
    assert run() == "tuned: "
    assert run("a.npz", "--calls", 10) == "default: packing would not pay within 10 calls"
    change_log("UPDATE trials SET schedule = 'teleport i'")
    assert re.match("default: .*teleport", run())
    change_log("UPDATE trials SET status = 'crashed', seconds = NULL")
    assert re.match("default: all .* trials of this workload failed", run())
    change_log("UPDATE trials SET status = 'ok', seconds = 1e-4, schedule = ''")
    assert run() == "tuned: "
    change_log("UPDATE workloads SET chip = 'another chip'")
    assert re.match("default: .* on this chip", run())
    assert sptune.json("best", status=1) == []
