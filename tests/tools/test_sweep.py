"""`sptune sweep` on this machine."""

import os
import signal
import sqlite3
import subprocess
import time
from pathlib import Path

import pytest
import scipy.io
import scipy.sparse

GRAPH = "gen:social,nodes=20000,degree=2"


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    """More wait long for each other on a busy machine."""
    monkeypatch.setenv("OMP_NUM_THREADS", "1")


def save_graph(name, seed=0):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    matrix = scipy.sparse.random_array((60, 60), density=0.1, rng=seed, format="csr")
    (scipy.io.mmwrite if name.endswith(".mtx") else scipy.sparse.save_npz)(name, matrix)


def write_grid(text, name="grid.toml"):
    Path(name).write_text(text)
    return name


def count_trials(sptune):
    with sqlite3.connect(sptune.db) as log:
        return log.execute("SELECT count(*) FROM trials").fetchone()[0]


def test_takes_an_operators_file_in_either_case(sptune):
    Path("OWN.SP").write_text("op own(X: [N]) -> (Y: [N]) { Y[i] = 2 * X[i] }")
    [listed] = sptune.json("sweep", write_grid('op = "OWN.SP"\ndim = { N = 8 }'), "--dry-run")
    assert listed["op"] == "own"


def test_lists_every_combination_once(sptune, monkeypatch):
    for name, seed in {
        "team/g/a.npz": 0,
        "team/g/a.mtx": 0,
        "-b [1].npz": 1,
        "far/c.npz": 2,
    }.items():
        save_graph(f"./{name}", seed)
    monkeypatch.setenv("GRAPHS", str(Path("far").absolute()))
    text = """
        graph = ["g/*", "../-b [1].npz", "$GRAPHS/c.npz"]
        op = "spmm"
        threads = 1
        [[grid]]
        dim.F = [8, 16]
        dtype = ["f32", "f64"]
        set = { reduce = ["sum", "max"] }
        [[grid]]
        layer = "sage"
        graph = "g/a.npz"
        dim.F = 4
        threads = [1, 2]
    """
    # As Notepad saves it.
    Path("team/grid.toml").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    rows = sptune.json("sweep", "team/grid.toml", "--dry-run")
    found = [
        (Path(r["graph"]).name, r["dims"]["F"], r["dtype"], r["parameters"]["reduce"], r["threads"])
        for r in rows
    ]
    expected = [
        (graph, width, dtype, reduce, 1)
        for graph in ("a.mtx", "-b [1].npz", "c.npz")
        for width in (8, 16)
        for dtype in ("f32", "f64")
        for reduce in ("sum", "max")
    ] + [("a.npz", 4, "f32", reduce, threads) for reduce in ("mean", "sum") for threads in (1, 2)]
    assert sorted(found) == sorted(expected)
    assert not sptune.db.exists()


def test_tunes_what_the_log_lacks_and_goes_on_after_a_failure(sptune):
    sptune("tune", "spmm", GRAPH, "--dim", "F=8", "--trials", 2)
    before = sptune.json("best")
    # The first width needs more memory than a process can address.
    grid = f'op = "spmm"\ngraph = "{GRAPH}"\ndim.F = [2000000000, 8, 16]\ntrials = 3'
    result = sptune("sweep", write_grid(grid), status=1)
    _, titles, huge, known, new, _, total = result.stdout.splitlines()
    assert titles.split()[-3:] == ["default", "best", "speed-up"]
    assert "failed: " in huge
    assert known.endswith("skipped")
    assert new.endswith("tuned")
    assert total == "3 workloads: 1 failed, 1 skipped, 1 tuned"
    assert "[2/2] spmm F=16" in result.stderr

    best = sptune.json("best")
    assert best[0] == before[0]
    assert (best[1]["graph"], best[1]["trials"]) == (GRAPH, 3)

    write_grid(grid.replace("2000000000, 8, ", ""))
    (row,) = sptune.json("sweep", "grid.toml")
    assert row["status"] == "skipped"
    assert all(row[key] == best[1][key] for key in ("schedule", "time_us", "trials", "chip"))
    (row,) = sptune.json("sweep", "grid.toml", "--again")
    assert (row["status"], row["trials"]) == ("tuned", 6)


def test_shows_the_best_for_the_calls_of_the_grid(sptune):
    sptune("tune", "spmm", GRAPH, "--dim", "F=8", "--trials", 1)
    with sqlite3.connect(sptune.db) as log:
        log.execute(
            "INSERT INTO trials (workload, schedule, status, seconds, default_seconds,"
            " pack_seconds, packed_bytes, compiler_version, strategy, knobs, message)"
            " SELECT workload, 'narrow_indices A', status, seconds / 2, default_seconds,"
            " 100 * seconds, 0, compiler_version, strategy, '', '' FROM trials"
            " WHERE default_seconds IS NOT NULL"
        )
    for calls, packs in ((10, False), (1000, True)):
        grid = write_grid(f'op = "spmm"\ngraph = "{GRAPH}"\ndim.F = 8\ncalls = {calls}')
        assert (sptune.json("sweep", grid)[0]["schedule"] == "narrow_indices A") == packs


def test_passes_on_how_files_are_read_and_takes_no_mapping_for_a_graph(sptune):
    Path("names.csv").write_text("when,from,to\n1,ann,bo\n2,bo,cy\n")
    grid = 'op = "spmm"\ngraph = "*.csv"\ndtype = ["f32", "f64"]\n'
    grid += 'relabel = true\ncolumns = "from,to"'
    notes = sptune("sweep", write_grid(grid), "--dry-run").stderr
    assert notes.count("the mapping of 3 nodes") == 1
    assert [row["graph"] for row in sptune.json("sweep", "grid.toml", "--dry-run")] == [
        "names.csv"
    ] * 2


def test_checks_the_whole_grid_before_it_starts(sptune):
    Path("bad.mtx").write_text("%%MatrixMarket matrix coordinate real general\n2 2 1\n3 1 1\n")
    grid = f"""
        graph = "{GRAPH}"
        [[grid]]
        op = "spmm"
        [[grid]]
        op = "spmn"
        dtype = ["f32", "f64"]
        [[grid]]
        op = "spmm"
        graph = "bad.mtx"
        [[grid]]
        op = "gat"
        dim.F = 8
        [[grid]]
        op = "spmm"
        threads = [-1, 1]
    """
    title, *lines = sptune.error("sweep", write_grid(grid)).splitlines()
    assert "4 mistakes" in title
    for number, (line, part) in enumerate(zip(lines, ["spmn", "bad.mtx", "F", "-1"], strict=True)):
        assert line.startswith(f"  grid.toml, grid {number + 2}: ")
        assert part in line
    assert not sptune.db.exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('op = "spmm"\ngraphs = "a"', "unknown key 'graphs'; did you mean 'graph'?"),
        ('[[grid]]\nop = "spmm"\n[[grid]]\ntrails = 5', "grid 2: unknown key 'trails'"),
        ('op = "spmm"\ndim = [32]', "dim = { F = [32, 128] }"),
        ('op = "spmm"\ndim.F = "32,64"', "'dim.F' takes whole numbers, not '32,64'"),
        ('op = "spmm"\ngraph = []', "'graph' is an empty list"),
        ('op = "spmm"\ngraph = "$UNSET/*.npz"', "is its variable set?"),
        ('op = "spmm"\nseed = [1, 2]', "'seed' takes one value"),
        ('op = "--help"', "no file matches"),
        ("", "'op' is missing"),
        ("op = spmm", "line 1"),
        (f'op = "gemm"\ndim = {{ M = {[1] * 400}, N = {[1] * 400} }}', "at most 100,000"),
    ],
    ids=range(11),
)
def test_names_a_mistake_in_the_file(sptune, text, message):
    error = sptune.error("sweep", write_grid(text))
    assert error.startswith("sptune: grid.toml")
    assert message in error


def test_ctrl_c_keeps_the_trials_and_the_next_sweep_goes_on(sptune):
    sptune("tune", "spmm", GRAPH, "--dim", "F=4", "--trials", 1)
    earlier = count_trials(sptune)
    grid = f'op = "spmm"\ngraph = "{GRAPH}"\ndim.F = [8, 16]\ntrials = 100000'
    words = [sptune.path, "sweep", write_grid(grid)]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, process_group=0) as sweep:
        while count_trials(sptune) < earlier + 2:
            assert sweep.poll() is None
            time.sleep(0.05)
        os.killpg(sweep.pid, signal.SIGINT)
        assert sweep.stdout.read().endswith("1 interrupted, 1 not started\n")
    assert sweep.returncode == 130

    rows = sptune.json("sweep", write_grid(grid.replace("100000", "1").replace(", 16", "")))
    assert rows[0]["status"] == "tuned"
    assert rows[0]["trials"] >= 3


@pytest.mark.parametrize(
    ("words", "module", "advice"),
    [
        (["sweep", "grid.toml", "--scheduler", "inproc://none"], "distributed", "sptune[dask]"),
        (["report", "-o", "report.html"], "matplotlib", "sptune[report]"),
        (["report", "-o", "report.html"], "sptune", "needs the Python package sptune"),
    ],
)
def test_says_what_to_install(sptune, monkeypatch, words, module, advice):
    Path("sitecustomize.py").write_text(f"import sys\nsys.modules['{module}'] = None")
    monkeypatch.setenv("PYTHONPATH", os.getcwd())
    assert advice in sptune.error(*words)
