"""Writes graphs of extreme shapes to a folder, for `./dev bench operators --graphs FOLDER`."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

Indices = NDArray[np.int64]


def graphs(scale: int = 1) -> Iterator[tuple[str, tuple[int, int], Indices, Indices]]:
    draw = np.random.default_rng(0).integers
    yield "50-entries", (20, 20), draw(20, size=50), draw(20, size=50)

    nodes = 200_000 * scale
    rows = np.concatenate([np.zeros(nodes, np.int64), np.arange(nodes)])
    columns = np.concatenate([np.arange(nodes), draw(nodes, size=nodes)])
    yield "giant-row", (nodes, nodes), rows, columns
    rows = 100 * draw(nodes // 100, size=nodes // 10)
    yield "empty-rows", (nodes, nodes), rows, draw(nodes, size=rows.size)

    short, long = draw(64, size=2 * nodes), draw(nodes, size=2 * nodes)
    yield "wide", (64, nodes), short, long
    yield "tall", (nodes, 64), long, short

    first = np.repeat(25 * np.arange(4000 * scale), 55)
    rows, columns = (first + draw(25, size=first.size) for _ in range(2))
    yield "4000-small-graphs", (nodes // 2, nodes // 2), rows, columns


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    for name, shape, rows, columns in graphs():
        matrix = scipy.sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape)
        matrix.data[:] = 1
        scipy.sparse.save_npz(folder / f"{name}.npz", matrix)
