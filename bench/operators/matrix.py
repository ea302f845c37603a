"""One sparse matrix in the form that each library likes best."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import scipy.sparse
import torch
from torch import Tensor

import sptune


def random_reals(*shape: int) -> Tensor:
    """In [-1, 1), from torch's seeded generator."""
    return torch.rand(shape) * 2 - 1


def offsets_of(lengths: Tensor) -> Tensor:
    return torch.nn.functional.pad(lengths.cumsum(0), (1, 0))


@dataclass(frozen=True, eq=False)
class Matrix:
    """Entries sorted by row and column; that is the order of edge data for every rival."""

    shape: tuple[int, int]
    rows: Tensor
    columns: Tensor
    origin: Tensor  # Each entry's place before sorting.

    @classmethod
    def of(cls, shape: tuple[int, int], rows: Tensor, columns: Tensor) -> Self:
        origin = torch.argsort(rows.long() * shape[1] + columns, stable=True)
        return cls(shape, rows[origin].long(), columns[origin].long(), origin)

    @classmethod
    def load(cls, source: str) -> Self:
        graph = sptune.Graph(source)
        rows, columns = map(torch.from_numpy, graph.coordinates())
        return cls.of((graph.shape[0], graph.shape[1]), rows, columns)

    @property
    def nnz(self) -> int:
        return len(self.rows)

    @cached_property
    def degrees(self) -> Tensor:
        return torch.bincount(self.rows, minlength=self.shape[0])

    @cached_property
    def long_offsets(self) -> Tensor:
        return offsets_of(self.degrees)

    @cached_property
    def offsets(self) -> Tensor:
        return self.long_offsets.int()

    @cached_property
    def indices(self) -> Tensor:
        return self.columns.int()

    def graph(self, values: Tensor | None = None) -> sptune.Graph:
        return sptune.Graph.from_coordinates(self.shape, [self.rows, self.columns], values)

    def torch_csr(self, values: Tensor) -> Tensor:
        return torch.sparse_csr_tensor(
            self.offsets, self.indices, values, self.shape, check_invariants=False
        )

    def scipy_csr(self, values: Tensor) -> Any:
        arrays = (values.numpy(), self.indices.numpy(), self.offsets.numpy())
        return scipy.sparse.csr_array(arrays, shape=self.shape)

    def bags(self, x: Tensor, values: Tensor | None = None, mode: str = "sum") -> Tensor:
        """The product with `x` by torch's embedding_bag, which is often its fastest SpMM."""
        return torch.nn.functional.embedding_bag(
            self.indices,
            x,
            self.offsets,
            mode=mode,
            per_sample_weights=values,
            include_last_offset=True,
        )
