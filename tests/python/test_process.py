"""sptune beside other libraries, and across a fork. Each test needs a process of its own."""

import importlib.util
import subprocess
import sys

import pytest

RUN = """
import numpy as np
def run():
    graph = sptune.Graph("gen:social,nodes=10000,degree=16")
    plan = sptune.plan("spmm", graph, F=32, threads=2, values="none")
    y = plan(X=np.ones((10000, 32), np.float32))
    assert (y[:, 0] == np.bincount(graph.coordinates()[0], minlength=10000)).all()
    return plan
plan = run()
"""


def run_python(script):
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, timeout=120, check=False
    )
    assert (done.returncode, done.stderr) == (0, "")


def test_needs_no_torch():
    run_python(f"import sys, sptune{RUN}assert 'torch' not in sys.modules")


@pytest.mark.parametrize("order", ["sptune torch triton", "triton torch sptune"])
def test_may_be_imported_in_any_order(order):
    installed = [name for name in order.split() if importlib.util.find_spec(name)]
    run_python(f"import {', '.join(installed)}{RUN}")


def test_converts_f16_without_f16c_whatever_else_is_loaded():
    run_python("""
import numpy as np, sptune
x = np.arange(6, dtype=np.float16).reshape(2, 3) / 7
graph = sptune.Graph.from_edge_index([[0, 1], [0, 0]], 2)
y = sptune.plan("spmm", graph, X=x, target="cpu:x86-64")(X=x)
assert (y == [x[0] + x[1], [0, 0, 0]]).all()
""")


def test_runs_in_a_forked_child():
    run_python(
        f"""import os, signal, sptune{RUN}
x = np.ones((10000, 32), np.float32)
y = plan(X=x)
if os.fork() == 0:
    signal.alarm(60)
    run()
    os._exit(0 if (plan(X=x) == y).all() else 1)
assert os.wait()[1] == 0
"""
    )
