"""The time and the peak of memory of each phase around a kernel, as a graph grows tenfold."""

import argparse
import multiprocessing
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import awkward
import numpy as np
import scipy.io
import scipy.sparse
import torch
from layers.turns import trim_heap
from reading.driver import kilobytes

import sptune

COLUMNS = [
    "Phase",
    "Entries",
    "ms",
    "Peak MB",
    "Growth of time",
    "Of memory",
    "SciPy's time over it",
]
WIDTH = 16
Call = Callable[[], Any]


def alone(call: Call) -> tuple[float, float]:
    """Seconds, and the peak of memory in MB, in a child that has nothing of earlier calls."""

    def child() -> None:
        trim_heap()
        Path("/proc/self/clear_refs").write_text("5")
        before, start = kilobytes("RssAnon:") + kilobytes("RssFile:"), time.perf_counter()
        call()
        results.put((time.perf_counter() - start, (kilobytes("VmHWM:") - before) / 1024))

    context = multiprocessing.get_context("fork")
    results = context.SimpleQueue()
    process = context.Process(target=child)
    process.start()
    process.join()
    if process.exitcode != 0:
        raise RuntimeError(f"a phase ended with status {process.exitcode}")
    return results.get()


def phases(edges: Any, shape: tuple[int, int], folder: Path) -> dict[str, tuple[Call, Call | None]]:
    """Each with what does the same in SciPy, if anything does."""
    ones = np.ones(edges.shape[1], np.float32)
    coo = scipy.sparse.coo_array((ones, edges[::-1].astype(np.int32)), shape)
    csr = coo.tocsr()
    by_torch = torch.sparse_csr_tensor(csr.indptr, csr.indices, csr.data, shape)
    graph = sptune.Graph.from_edge_index(edges, shape=shape)
    x = np.ones((shape[1], WIDTH), np.float32)
    scipy.sparse.save_npz(npz := folder / "a.npz", csr, compressed=False)
    scipy.io.mmwrite(mtx := folder / "a.mtx", coo, field="pattern", symmetry="general")

    def checked(made: sptune.Graph) -> None:
        assert made.shape == shape
        assert made.nnz in (coo.nnz, csr.nnz)

    def first_call() -> None:
        assert sptune.spmm(graph, x)[:, 0].sum(dtype=float) == coo.nnz

    def cold() -> None:
        os.environ["SPTUNE_CACHE_MB"] = "0"
        first_call()

    def pack() -> None:
        os.environ["SPTUNE_CACHE_MB"] = "0"
        sptune.plan("spmm", graph, F=128)

    alone(first_call)
    return {
        "read .npz": (lambda: checked(sptune.Graph(npz)), lambda: scipy.sparse.load_npz(npz)),
        "read .mtx": (lambda: checked(sptune.Graph(mtx)), lambda: scipy.io.mmread(mtx).tocsr()),
        "from SciPy": (lambda: checked(sptune.Graph(csr)), None),
        "from torch": (lambda: checked(sptune.Graph(by_torch)), None),
        "from edge_index": (
            lambda: checked(sptune.Graph.from_edge_index(edges, shape=shape)),
            lambda: scipy.sparse.csr_array((ones, edges[::-1]), shape),
        ),
        "hash": (graph.structure_hash, None),
        "transpose": (graph._structure.transposed, csr.tocsc),
        "first call, cached code": (first_call, lambda: csr @ x),
        "first call, compiling": (cold, lambda: csr @ x),
        "plan, compiling and packing": (pack, None),
    }


def families(options: argparse.Namespace) -> Iterator[tuple[str, tuple[int, int], Any]]:
    """The sizes of one kind of graph follow one another."""
    for entries in options.entries:
        graph = sptune.Graph(f"gen:social,nodes={entries // 16},degree=16")
        order = np.random.default_rng(0).permutation(graph.nnz)
        yield "social", graph.shape, np.array(graph.coordinates()[::-1], np.int64)[:, order]
    for scale in (1, 10):
        for name, shape, rows, columns in awkward.graphs(scale):
            if scale == 1 or len(rows) > 50:
                yield name, shape, np.stack([columns, rows])


def measure(options: argparse.Namespace) -> Iterator[list[str]]:
    last: dict[tuple[str, str], Any] = {}
    for family, shape, edges in families(options):
        with tempfile.TemporaryDirectory() as folder:
            for phase, rivals in phases(edges, shape, Path(folder)).items():
                turns = [[alone(r) for r in rivals if r] for _ in range(options.rounds)]
                ours, *theirs = np.median(turns, axis=0)
                before = last.get((family, phase))
                growth = ["", ""] if before is None else [f"{g:.1f}" for g in ours / before]
                last[family, phase] = np.maximum(ours, 1e-6)
                figures = [f"{edges.shape[1]:,}", f"{1e3 * ours[0]:.2f}", f"{ours[1]:.1f}", *growth]
                ratio = f"{theirs[0][0] / ours[0]:.2f}" if theirs else ""
                yield [f"{family}, {phase}", *figures, ratio]
