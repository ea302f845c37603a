"""From the edges that a layer is given to the graph that its kernels run on.

PyG's own functions add the loops and normalise, once for each graph, so the results are PyG's.
"""

from collections.abc import Callable, Hashable
from typing import Any

import torch
from torch import Tensor
from torch_geometric import EdgeIndex

from sptune._fixed import Fixed, by_content, checksum
from sptune._graph import Graph
from sptune.pyg._coverage import Uncovered, require, require_recurring

Shape = tuple[int, int]  # Of targets and sources.
# Takes an edge_index or an adj_t, and gives another with its weights, if it has any.
Transform = Callable[[Tensor], tuple[Tensor, Tensor | None]]


def is_adjacency(edges: Any) -> bool:
    return isinstance(edges, Tensor) and edges.layout != torch.strided


def for_pyg(edges: Any, x: Any) -> Any:
    """A `Graph` as an edge_index beside the features; anything else as it is."""
    if not isinstance(edges, Graph):
        return edges
    rows, columns = map(torch.from_numpy, edges.coordinates())
    tensors = [one for one in (x if isinstance(x, tuple | list) else [x]) if one is not None]
    return torch.stack([columns, rows]).to(tensors[0].device if tensors else "cpu", torch.long)


def shape_of(edges: Any, sources: Tensor, targets: Tensor | None, size: Any = None) -> Shape:
    """As PyG infers it. Sizes that disagree are left to PyG, which has the words for that."""
    if isinstance(edges, Graph) or is_adjacency(edges):
        require(len(edges.shape) == 2, "the adjacency has more than two axes")
        size = edges.shape[::-1]
    elif isinstance(edges, EdgeIndex):
        size = edges.sparse_size()
    known = [len(sources), None if targets is None else len(targets)]
    for side, given in enumerate(size or ()):
        require(given is None or known[side] in (None, given), "the sizes disagree")
        known[side] = known[side] if given is None else int(given)
    return len(sources) if known[1] is None else known[1], len(sources)


def find(
    edges: Any,
    shape: Shape,
    recipe: Hashable = None,
    transform: Transform = lambda edges: (edges, None),
    weight: Tensor | None = None,
) -> Fixed:
    """`recipe` and `weight` must hold all that `transform` depends on besides the edges."""
    if weight is not None:
        recipe = (recipe, checksum(weight))

    def make() -> Fixed:
        changed, values = transform(_plain(for_pyg(edges, None)))
        if is_adjacency(changed):
            return Graph(changed)._fixed
        return Graph.from_edge_index(changed, weight=values, shape=shape)._fixed

    if isinstance(edges, Graph):
        if recipe is None:
            return edges._fixed.unweighted()
        return edges._fixed.derive(recipe, make)
    contents = [checksum(array) for array in _arrays_of(edges)]
    key = (recipe, shape, edges.layout, *contents)
    if edges.is_cuda:
        require_recurring(key)
    return by_content.find(key, edges if weight is None else weight, make)


def _plain(edges: Tensor) -> Any:
    return edges.as_tensor() if isinstance(edges, EdgeIndex) else edges


def _arrays_of(edges: Any) -> list[Tensor]:
    require(type(edges) in (Tensor, EdgeIndex), f"the edges are {type(edges).__name__}")
    if edges.layout == torch.strided:
        require(edges.dtype in (torch.int32, torch.int64), f"edge_index is of {edges.dtype}")
        require(edges.ndim == 2 and len(edges) == 2, "edge_index is not of shape [2, edges]")
        return [_plain(edges)]
    require(not edges.requires_grad, "adj_t requires a gradient")
    require(edges.is_floating_point(), f"adj_t is of {edges.dtype}")
    if edges.layout == torch.sparse_csr:
        return [edges.crow_indices(), edges.col_indices(), edges.values()]
    if edges.layout == torch.sparse_coo:
        require(edges.is_coalesced(), "adj_t is not coalesced")
        return [edges.indices(), edges.values()]
    raise Uncovered(f"adj_t has the layout {edges.layout}")
