"""Sparse structures from files, SciPy, torch and edge lists."""

import os
import sys
import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from sptune import _checks, _core, _spelling
from sptune._fixed import Fixed


class Graph:
    """A sparse matrix or tensor, with its values if it has any.

    The source is a path, ``gen:KIND,...``, or a SciPy or torch sparse matrix. It is taken as it
    is: duplicates stay separate, and edge data is in the order in which the source stores its
    entries. A graph holds its own checked copy, so later changes to the source do not reach it.

    The keywords are the command's options for graph files, and apply to a path or a recipe.
    ``columns`` has the source, the target and any weight, as names or as numbers from 1. With
    ``relabel``, ``node_names`` has the name of each row, and so has the file ``mapping``.
    """

    @_spelling.suggesting
    def __init__(
        self,
        source: Any,
        *,
        nodes: int | None = None,
        transpose: bool = False,
        undirected: bool = False,
        self_loops: bool = False,
        format: str | None = None,
        columns: Sequence[str | int] | str = (),
        relabel: bool = False,
        mapping: str | os.PathLike[str] | None = None,
    ) -> None:
        self.name = ""
        self.node_names: list[str] = []
        self.relation_names: list[str] = []
        if isinstance(source, str | os.PathLike):
            self.name = os.fspath(source)
            self._structure, notes, node_names, relation_names = _core.load_graph(
                self.name,
                nodes=None if nodes is None else _checks.whole_number("nodes", nodes),
                transpose=bool(transpose),
                undirected=bool(undirected),
                self_loops=bool(self_loops),
                format=format or "",
                columns=columns.split(",") if isinstance(columns, str) else list(map(str, columns)),
                relabel=bool(relabel),
                mapping=os.fspath(mapping or ""),
            )
            self.node_names = list(map(_decoded, node_names))
            self.relation_names = list(map(_decoded, relation_names))
            for note in notes:
                warnings.warn(note, stacklevel=2)
        elif nodes is not None or any(
            [transpose, undirected, self_loops, format, columns, relabel, mapping]
        ):
            raise TypeError(f"a Graph's keywords apply to a path, not to {type(source).__name__}")
        elif isinstance(source, _core.Structure):
            self._structure = source
        elif (scipy_sparse := sys.modules.get("scipy.sparse")) and scipy_sparse.issparse(source):
            self._structure = _from_scipy(source)
        elif _checks.is_torch(source):
            self._structure = _from_torch(source)
        else:
            raise TypeError(
                "a Graph is made from a path, or a SciPy or torch sparse matrix, not "
                f"{type(source).__name__}; for a list of edges use Graph.from_edge_index"
            )
        self._fixed = Fixed(self._structure, name=self.name)

    @classmethod
    @_spelling.suggesting
    def from_edge_index(
        cls,
        edge_index: Any,
        num_nodes: int | None = None,
        weight: Any = None,
        *,
        shape: tuple[int, int] | None = None,
    ) -> Self:
        """Edge k sends from ``edge_index[0, k]`` to ``edge_index[1, k]``, the row that it lies in.

        Give ``num_nodes``, or ``shape=(targets, sources)``; else the largest id sets the size.
        """
        edges = _checks.indices("edge_index", edge_index, ndim=2)
        if len(edges) != 2:
            raise ValueError(f"edge_index must have shape [2, edges], not {list(edges.shape)}")
        if shape is None:
            if num_nodes is None:
                num_nodes = max(int(edges.max()) + 1, 0) if edges.size > 0 else 0
            extents = [_checks.whole_number("num_nodes", num_nodes)] * 2
        elif num_nodes is not None:
            raise ValueError(f"give num_nodes={num_nodes} or shape={shape}, not both")
        else:
            extents = _extents(shape, 2)
        axes = {"edge_index[1]": edges[1], "edge_index[0]": edges[0]}
        return cls(_core.from_coordinates(extents, axes, _checks.weights(weight, edges.shape[1])))

    @classmethod
    @_spelling.suggesting
    def from_coordinates(cls, shape: Sequence[int], coordinates: Any, weight: Any = None) -> Self:
        """A tensor of two or more axes, from one array of coordinates for each."""
        return cls(_from_coordinates(shape, coordinates, weight))

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._structure.shape)

    @property
    def nnz(self) -> int:
        return self._structure.entries

    def structure_hash(self) -> str:
        """What the log knows this structure by: the same in any edge order."""
        return self._structure.hash()

    def coordinates(self) -> tuple[NDArray[np.int32], ...]:
        """A new array for each axis, in the caller's order."""
        return tuple(self._structure.coordinates())

    def values(self) -> Any:
        """A copy of the values in the caller's order, or None."""
        return self._structure.values()

    def __reduce__(self) -> tuple[Any, ...]:
        arguments = (self.shape, self.coordinates(), self.values())
        names = {"node_names": self.node_names, "relation_names": self.relation_names}
        return type(self).from_coordinates, arguments, names

    def __repr__(self) -> str:
        return f"<sptune.Graph {' x '.join(map(str, self.shape))}, {self.nnz} entries>"


def _decoded(name: bytes) -> str:
    return name.decode(errors="surrogateescape")


def _extents(shape: Sequence[int], axes: int) -> list[int]:
    extents = [_checks.whole_number("an extent of the shape", extent) for extent in shape]
    if len(extents) < 2 or len(extents) != axes:
        raise ValueError(
            f"a graph needs two or more axes, and coordinates for each; the shape is {extents} "
            f"and there are coordinates for {axes}"
        )
    return extents


def _from_coordinates(shape: Sequence[int], coordinates: Any, weight: Any) -> _core.Structure:
    axes = {f"axis {number}": axis for number, axis in enumerate(coordinates)}
    extents = _extents(shape, len(axes))
    checked = {name: _checks.indices(name, axis) for name, axis in axes.items()}
    lengths = [len(axis) for axis in checked.values()]
    if min(lengths) != max(lengths):
        raise ValueError(f"the axes must have as many coordinates each, but have {lengths}")
    return _core.from_coordinates(extents, checked, _checks.weights(weight, lengths[0]))


def _from_csr(columns: int, offsets: Any, coordinates: Any, weight: Any) -> _core.Structure:
    columns = _checks.whole_number("the number of columns", columns)
    checked = _checks.indices("the column index", coordinates)
    starts = _checks.indices("the row pointer", offsets)
    return _core.from_csr(columns, starts, checked, _checks.weights(weight, len(checked)))


def _from_scipy(matrix: Any) -> _core.Structure:
    if matrix.format == "csr" and matrix.ndim == 2:
        stored = slice(matrix.nnz)
        return _from_csr(
            matrix.shape[1], matrix.indptr, matrix.indices[stored], matrix.data[stored]
        )
    entries = matrix.tocoo()
    return _from_coordinates(entries.shape, entries.coords, entries.data)


def _from_torch(matrix: Any) -> _core.Structure:
    torch = sys.modules["torch"]
    if matrix.requires_grad:
        raise ValueError(
            "the matrix requires a gradient, but a Graph is fixed; detach() it, and give spmm its "
            "values with each call"
        )
    matrix = matrix.cpu()
    if matrix.layout == torch.sparse_csr:
        offsets, columns = matrix.crow_indices(), matrix.col_indices()
        return _from_csr(matrix.shape[1], offsets, columns, matrix.values())
    if matrix.layout == torch.sparse_csc:
        matrix = matrix.to_sparse_coo()
    if matrix.layout != torch.sparse_coo:
        raise TypeError(
            f"a Graph takes torch's COO, CSR and CSC layouts, not {matrix.layout}; "
            "for a list of edges use Graph.from_edge_index"
        )
    # The public accessors would first merge duplicates and reorder the entries.
    shape = matrix.shape[: matrix.sparse_dim()]
    return _from_coordinates(shape, matrix._indices(), matrix._values())
