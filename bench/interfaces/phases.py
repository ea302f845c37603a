"""The time and the peak of memory of each phase around a kernel, as a graph grows tenfold."""

import argparse
import multiprocessing
import os
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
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


def edges_in(folder: Path) -> tuple[Any, tuple[int, int]]:
    return np.load(folder / "edges.npy"), tuple(np.load(folder / "shape.npy").tolist())


def csr_in(folder: Path) -> Any:
    return scipy.sparse.load_npz(folder / "a.npz")


def from_torch(folder: Path) -> Call:
    csr = csr_in(folder)
    arrays = (csr.indptr, csr.indices, csr.data)
    return partial(
        sptune.Graph, torch.sparse_csr_tensor(*arrays, csr.shape, check_invariants=False)
    )


def from_edges(folder: Path) -> Call:
    edges, shape = edges_in(folder)
    return partial(sptune.Graph.from_edge_index, edges, shape=shape)


def scipy_from_edges(folder: Path) -> Call:
    edges, shape = edges_in(folder)
    return partial(
        scipy.sparse.csr_array, (np.ones(edges.shape[1], np.float32), edges[::-1]), shape
    )


def product(folder: Path, ours: bool = True, cached: bool = True) -> Call:
    csr = csr_in(folder)
    x = np.ones((csr.shape[1], WIDTH), np.float32)
    os.environ["SPTUNE_CACHE_MB"] = "1024" if cached else "0"
    return partial(sptune.spmm, sptune.Graph(csr), x) if ours else partial(csr.__matmul__, x)


def packing(folder: Path) -> Call:
    os.environ["SPTUNE_CACHE_MB"] = "0"
    return partial(sptune.plan, "spmm", sptune.Graph(csr_in(folder)), F=128)


# For sptune and, if it has the like, for SciPy: what makes the call from the files in a folder.
PHASES: dict[str, list[Callable[[Path], Call]]] = {
    "read .npz": [lambda f: partial(sptune.Graph, f / "a.npz"), lambda f: partial(csr_in, f)],
    "read .mtx": [
        lambda f: partial(sptune.Graph, f / "a.mtx"),
        lambda f: lambda: scipy.io.mmread(f / "a.mtx", spmatrix=False).tocsr(),
    ],
    "from SciPy": [lambda f: partial(sptune.Graph, csr_in(f))],
    "from torch": [from_torch],
    "from edge_index": [from_edges, scipy_from_edges],
    "hash": [lambda f: sptune.Graph(csr_in(f)).structure_hash],
    "transpose": [
        lambda f: sptune.Graph(csr_in(f))._structure.transposed,
        lambda f: csr_in(f).tocsc,
    ],
    "first call, cached code": [product, partial(product, ours=False)],
    "first call, compiling": [partial(product, cached=False), partial(product, ours=False)],
    "plan, compiling and packing": [packing],
}


def once(phase: str, rival: int, folder: Path, edges: int) -> tuple[float, float]:
    """Seconds, and the peak of memory in MB."""
    warnings.filterwarnings("ignore", "Sparse ")
    call = PHASES[phase][rival](folder)
    trim_heap()
    Path("/proc/self/clear_refs").write_text("5")
    before, start = kilobytes("VmRSS:"), time.perf_counter()
    result = call()
    figures = time.perf_counter() - start, (kilobytes("VmHWM:") - before) / 1024
    if isinstance(result, np.ndarray):
        assert result[:, -1].sum(dtype=float) == edges
    elif isinstance(result, sptune.Graph | sptune._core.Structure):  # Duplicates may be summed.
        graph = result if isinstance(result, sptune.Graph) else sptune.Graph(result)
        assert (graph.nnz if graph.values() is None else graph.values().sum(dtype=float)) == edges
    return figures


def write_files(edges: Any, shape: tuple[int, int], folder: Path) -> None:
    np.save(folder / "edges.npy", edges)
    np.save(folder / "shape.npy", shape)
    ones = np.ones(edges.shape[1], np.float32)
    coo = scipy.sparse.coo_array((ones, edges[::-1].astype(np.int32)), shape)
    scipy.io.mmwrite(folder / "a.mtx", coo, field="pattern", symmetry="general")
    scipy.sparse.save_npz(folder / "a.npz", coo.tocsr(), compressed=False)


def families(options: argparse.Namespace) -> Iterator[tuple[str, tuple[int, int], Any]]:
    """The sizes of one kind of graph follow one another."""
    for entries in options.entries or (500_000, 5_000_000):
        graph = sptune.Graph(f"gen:social,nodes={entries // 16},degree=16")
        order = np.random.default_rng(0).permutation(graph.nnz)
        yield "social", graph.shape, np.array(graph.coordinates()[::-1], np.int64)[:, order]
    for scale in [] if options.entries else (1, 10):
        for name, shape, rows, columns in awkward.graphs(scale):
            if scale == 1 or len(rows) > 50:
                yield name, shape, np.stack([columns, rows])


def measure(options: argparse.Namespace) -> Iterator[list[str]]:
    last: dict[tuple[str, str], Any] = {}
    # Each call has a process of its own, with no code or freed memory from earlier ones.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["scipy.io", "scipy.sparse", "sptune", "torch"])
    for family, shape, edges in families(options):
        with tempfile.TemporaryDirectory() as folder, context.Pool(1, maxtasksperchild=1) as pool:
            write_files(edges, shape, Path(folder))
            given = (Path(folder), edges.shape[1])
            pool.apply(once, ("first call, cached code", 0, *given))
            for phase, rivals in PHASES.items():
                calls = [(phase, rival, *given) for rival in range(len(rivals))]
                turns = [[pool.apply(once, call) for call in calls] for _ in range(options.rounds)]
                ours, *theirs = np.median(turns, axis=0)
                before = last.get((family, phase))
                growth = ["", ""] if before is None else [f"{g:.1f}" for g in ours / before]
                last[family, phase] = np.maximum(ours, 1e-6)
                figures = [f"{edges.shape[1]:,}", f"{1e3 * ours[0]:.2f}", f"{ours[1]:.1f}", *growth]
                ratio = f"{theirs[0][0] / ours[0]:.2f}" if theirs else ""
                yield [f"{family}, {phase}", *figures, ratio]
