"""What sptune costs beside its kernels: a call, the import, and a later process's first result."""

import argparse
import os
import statistics
import subprocess
import sys
import timeit
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

import sptune

COLUMNS = ["Case", "Time"]

_NEW_PROCESS = """
import sys, time
start = time.perf_counter()
import sptune, numpy
imported = time.perf_counter()
graph = sptune.Graph(sys.argv[1])
x = numpy.ones((graph.shape[1], 128), "float32")
loaded = time.perf_counter()
sptune.spmm(graph, x)
print(imported - start, time.perf_counter() - loaded)
"""


def calls() -> Iterator[list[str]]:
    """On a graph of one edge, so that the kernel itself takes no time."""
    graph = sptune.Graph.from_edge_index([[0], [1]])
    for library, x in {"NumPy": np.ones((2, 8), np.float32), "torch": torch.ones(2, 8)}.items():
        plan = sptune.plan("spmm", graph, F=8)
        names = {"plan": plan, "x": x, "y": x * 0, "graph": graph, "sptune": sptune}
        for call in ("plan(X=x, out=y)", "plan(X=x)", "sptune.spmm(graph, x)"):
            seconds = statistics.median(timeit.repeat(call, number=5000, globals=names)) / 5000
            yield [f"`{call}`, {library}", f"{1e6 * seconds:.1f} µs"]


def new_process(source: str, options: argparse.Namespace) -> Iterator[list[str]]:
    graph = sptune.Graph(source)
    if options.tune != "never" and sptune.plan("spmm", graph, F=128).source != "tuned":
        sptune.tune("spmm", graph, F=128, seconds=options.seconds)
    environment = os.environ | {"PYTHONPATH": str(Path(sptune.__file__).parents[1])}
    command = [sys.executable, "-c", _NEW_PROCESS, source]
    runs = [subprocess.check_output(command, env=environment) for _ in range(options.rounds + 1)]
    imported, first = np.median([list(map(float, run.split())) for run in runs[1:]], axis=0)
    yield ["`import sptune`, NumPy included", f"{1e3 * imported:.0f} ms"]
    yield [f"First SpMM of a later process on {Path(source).name}", f"{1e3 * first:.0f} ms"]
