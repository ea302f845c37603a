"""What is tuned is what runs: `tuning`, `tune --layer`, size classes, the log and the cache."""

import contextlib
import os
import sqlite3
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch
from torch_geometric import nn

import sptune
from sptune import _kernels

COMMAND = Path(sptune.__file__).parent / "bin/sptune"
NODES = 300


def random_edges(count=1500):
    return torch.randint(NODES, (2, count))


def step(layer, edges):
    layer(torch.randn(NODES, 8, requires_grad=True), edges).sum().backward()
    return {finding.source for finding in sptune.pyg.explain(layer).findings}


def logged():
    with contextlib.closing(sqlite3.connect(os.environ["SPTUNE_DB"])) as log:
        return log.execute(
            "SELECT op, graph_hash, count(*) FROM workloads JOIN trials ON workload = workloads.id "
            "GROUP BY workload"
        ).fetchall()


def test_tuning_covers_both_passes_once(monkeypatch):
    layer, edges = sptune.pyg.GCNConv(8, 8), random_edges()
    assert step(layer, edges) == {"default"}
    assert "there is no log" in sptune.pyg.explain(layer)
    assert [finding.backward for finding in sptune.pyg.explain(layer).findings] == [False, True]
    monkeypatch.setenv("SPTUNE_REQUIRE", "tuned")
    with pytest.raises(ValueError, match="SPTUNE_REQUIRE"):
        step(layer, edges)
    with sptune.tuning(trials=2):
        step(layer, edges)
    assert step(layer, edges) == {"tuned"}
    before = logged()
    assert len(before) == 2
    with sptune.tuning(trials=2):
        step(sptune.pyg.GCNConv(8, 8), edges.flip(1))
    assert logged() == before

    monkeypatch.delenv("SPTUNE_REQUIRE")
    wider = sptune.pyg.GCNConv(8, 12)
    assert step(wider, edges) == {"similar"}
    assert "at F=8" in sptune.pyg.explain(wider)


def test_a_bad_limit_is_refused_before_the_block():
    with pytest.raises(ValueError, match="seconds"):
        sptune.tuning(seconds=0).__enter__()


@pytest.mark.parametrize(
    ("name", "dims", "make"),
    [
        ("gcn", "F=4", lambda: nn.GCNConv(8, 4)),
        ("sage", "F=8", lambda: nn.SAGEConv(8, 4)),
        ("gat", "H=2,D=4", lambda: nn.GATConv(8, 4, heads=2)),
        ("transformer", "D=4", lambda: nn.TransformerConv(8, 4)),
    ],
)
def test_the_command_tunes_what_a_layer_runs(tmp_path, name, dims, make):
    edges = random_edges()
    edges[:, :2] = 7
    lines = [f"{row + 1} {column + 1}" for column, row in edges.T.tolist()]
    header = f"%%MatrixMarket matrix coordinate pattern general\n{NODES} {NODES} {len(lines)}"
    (tmp_path / "graph.mtx").write_text("\n".join([header, *lines]))
    words = ["tune", "--layer", name, tmp_path / "graph.mtx", "--dim", dims, "--trials", "1"]
    subprocess.run([COMMAND, *words], check=True, capture_output=True)
    layer = sptune.pyg.accelerate(make())
    assert step(layer, edges) == {"tuned"}
    assert len(logged()) <= len(sptune.pyg.explain(layer).findings)


def test_mini_batches_are_tuned_once_and_need_no_log(monkeypatch):
    layer = sptune.pyg.SAGEConv(8, 8)
    with sptune.tuning(trials=4):
        for count in (1400, 1500, 1600, 2100):
            step(layer, random_edges(count))
    before = logged()
    assert [graph.startswith("size class") for _, graph, _ in before] == [True, True]
    with sptune.tuning(trials=4):
        step(layer, random_edges(1450))
    assert logged() == before

    monkeypatch.setenv("SPTUNE_REQUIRE", "tuned")
    step(layer, random_edges())
    # With the log unreadable behind an unchanged time, any query would be an error.
    log = Path(os.environ["SPTUNE_DB"])
    times = log.stat()
    log.write_bytes(b"not a log at all")
    os.utime(log, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert step(layer, random_edges(1550)) == {"tuned"}
    with pytest.raises(ValueError, match="no graph of its size class"):
        step(layer, random_edges(200))


def test_a_graph_in_steady_use_gets_the_whole_look_up():
    sptune.tune("spmm", "gen:social,nodes=5000", F=8, values="none", trials=1)
    layer, edges, x = sptune.pyg.GINConv(torch.nn.Identity()), random_edges(), torch.ones(NODES, 8)
    sources = []
    for _ in range(_kernels.SETTLED_CALLS):
        layer(x, edges)
        sources.append(sptune.pyg.explain(layer).findings[0].source)
    assert sources[-2:] == ["default", "similar"]


def test_a_locked_log_does_not_stop_a_program():
    graph = sptune.Graph("gen:mesh,nodes=100")
    sptune.tune("spmm", graph, F=8, trials=1)
    with contextlib.closing(sqlite3.connect(os.environ["SPTUNE_DB"])) as log:
        log.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
        # In another process, since locks on files do not hold within one.
        words = ["show", "spmm", "gen:mesh,nodes=100", "--dim", "F=8"]
        shown = subprocess.run([COMMAND, *words], check=True, capture_output=True, text=True)
    assert "default schedule, since cannot use the log" in shown.stderr
    assert "locked" in shown.stderr


def test_the_disk_cache_is_used_checked_and_bounded(tmp_path, monkeypatch):
    graph, cache = "gen:social,nodes=4000,degree=10", Path(os.environ["SPTUNE_CACHE"])
    sptune.tune("spmm", graph, F=8, trials=1)
    (tuners_code,) = cache.iterdir()
    tuners_code.unlink()
    with contextlib.closing(sqlite3.connect(os.environ["SPTUNE_DB"])) as log, log:
        log.execute("UPDATE trials SET schedule = 'row_order A community'")
    x = np.random.default_rng(0).random((4000, 8), np.float32)
    np.save(tmp_path / "x.npy", x)

    def run():
        words = ["run", "spmm", graph, "--in", "X=x.npy", "--out", "Y=y.npy"]
        subprocess.run([COMMAND, *words], check=True, capture_output=True, cwd=tmp_path)
        expected = sptune.plan("spmm", graph, F=8, schedule="")(X=x)
        np.testing.assert_allclose(np.load(tmp_path / "y.npy"), expected, rtol=1e-5)
        return {file: file.stat().st_ino for file in cache.iterdir()}

    first = run()
    assert len(first) == 2  # The code, and the order of the rows.
    assert run() == first
    for file in first:
        file.write_bytes(file.read_bytes()[:-8] + b"damaged!")
    assert not any(file.read_bytes().endswith(b"damaged!") for file in run())

    for file in first:
        file.unlink()
    old, foreign = cache / "old.sptune-cache", cache / "notes.txt"
    for file in (old, foreign):
        file.write_bytes(bytes(1 << 20))
    monkeypatch.setenv("SPTUNE_CACHE_MB", "1")
    assert set(run()) == {*first, foreign}
