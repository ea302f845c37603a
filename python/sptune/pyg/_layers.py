"""Subclasses of PyG's layers. Each tries its kernels, and else runs PyG's own `forward`."""

# mypy: disable-error-code="misc, untyped-decorator"

from typing import Any, TypeVar

import torch
from torch import Tensor
from torch_geometric import nn
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import add_self_loops, remove_self_loops

from sptune._fixed import Fixed
from sptune._graph import Graph
from sptune._operators import attend, attend_by_scores, reduce_neighbours, relate
from sptune.pyg import _graphs
from sptune.pyg._coverage import Uncovered, attempt, features, reducer_of, require
from sptune.pyg._dense import add, add_projection, is_plain, join_heads, project, with_scores
from sptune.pyg._graphs import for_pyg, is_adjacency

Model = TypeVar("Model", bound=torch.nn.Module)

_EVERY_REDUCER = ("sum", "mean", "max", "min")


def _aggregate(graph: Fixed, x: Tensor, reducer: str, edges: Any, values: Any = None) -> Any:
    """PyG gives the gradient of a tie to the first winner in an adj_t, and else shares it."""
    ties = "first" if is_adjacency(edges) else "shared"
    return reduce_neighbours(graph, x, reducer, values, ties)


class _Subclass:
    def _set_jittable_templates(self, raise_on_error: bool = False) -> None:
        """PyG would generate `propagate` from the source of this class, which does not call it."""


class GCNConv(_Subclass, nn.GCNConv):
    _cached_edge_index: Any

    @torch.compiler.disable
    def forward(self, x: Any, edge_index: Any, edge_weight: Tensor | None = None) -> Any:
        with attempt(self):
            reducer = reducer_of(self, _EVERY_REDUCER)
            require(isinstance(x, Tensor), "x is not one tensor")
            graph, values = self._graph(features(x)[0], edge_index, edge_weight)
            (projected,) = project(x, self.lin)
            return add(_aggregate(graph, projected, reducer, edge_index, values), self.bias)
        if edge_weight is None:
            edge_weight = _own_weights(edge_index, x)
        return super().forward(x, for_pyg(edge_index, x), edge_weight)

    def _graph(self, x: Tensor, edges: Any, weight: Tensor | None) -> tuple[Fixed, Tensor | None]:
        """With the weights to give on each call, if they cannot be fixed."""
        require(isinstance(edges, Tensor | Graph), f"the edges are {type(edges).__name__}")
        options = (len(x), self.improved, self.add_self_loops, self.flow, x.dtype)
        normalize = self.normalize
        if is_adjacency(edges):
            weight = None
        if weight is not None:
            # Fixed values take the type of x, where PyG's result would take the wider one.
            fits = weight.dtype != torch.float64 or x.dtype == torch.float64
            require(weight.is_floating_point() and fits, f"edge_weight is of {weight.dtype}")
        learned = weight is not None and weight.requires_grad
        if normalize and (self.cached or learned or self._cached_edge_index is not None):
            normalized = self._cached_edge_index
            if normalized is None:
                weight = _own_weights(edges, x) if weight is None else weight
                normalized = gcn_norm(for_pyg(edges, x), weight, *options)
            if self.cached:
                self._cached_edge_index = normalized
            (edges, weight), normalize = normalized, False

        shape = _graphs.shape_of(edges, x, None)
        if weight is not None and weight.requires_grad:
            return _graphs.find(edges, shape), weight.view(-1)

        def transform(index: Tensor) -> Any:
            given = _own_weights(edges, x) if weight is None else weight.view(-1)
            if given is not None:
                given = given.to(index.device)
            return gcn_norm(index, given, *options) if normalize else (index, given)

        recipe = ("gcn", normalize and options, x.dtype)
        return _graphs.find(edges, shape, recipe, transform, weight), None


def _own_weights(edges: Any, x: Any) -> Tensor | None:
    """The values of a `Graph`, which GCNConv takes for its edge_weight."""
    values = edges.values() if isinstance(edges, Graph) else None
    return None if values is None else torch.as_tensor(values).to(x)


class SAGEConv(_Subclass, nn.SAGEConv):
    @torch.compiler.disable
    def forward(self, x: Any, edge_index: Any, size: Any = None) -> Any:
        with attempt(self):
            reducer = reducer_of(self, _EVERY_REDUCER)
            sources, targets = features(x)
            graph = _graphs.find(edge_index, _graphs.shape_of(edge_index, sources, targets, size))
            if self.project:
                sources = self.lin(sources).relu()
            gathered = _aggregate(graph, sources, reducer, edge_index)
            (out,) = project(gathered, self.lin_l)
            if self.root_weight and targets is not None:
                # A hook may have kept the first result.
                out = out if is_plain(self.lin_l, gathered) else out.clone()
                out = add_projection(out, targets, self.lin_r)
            return torch.nn.functional.normalize(out, dim=-1) if self.normalize else out
        return super().forward(x, for_pyg(edge_index, x), size)


class GINConv(_Subclass, nn.GINConv):
    @torch.compiler.disable
    def forward(self, x: Any, edge_index: Any, size: Any = None) -> Any:
        with attempt(self):
            reducer = reducer_of(self, _EVERY_REDUCER)
            sources, targets = features(x)
            graph = _graphs.find(edge_index, _graphs.shape_of(edge_index, sources, targets, size))
            out = _aggregate(graph, sources, reducer, edge_index)
            return self.nn(out if targets is None else torch.addcmul(out, 1 + self.eps, targets))
        return super().forward(x, for_pyg(edge_index, x), size)


class GATConv(_Subclass, nn.GATConv):
    @torch.compiler.disable
    def forward(
        self,
        x: Any,
        edge_index: Any,
        edge_attr: Tensor | None = None,
        size: Any = None,
        return_attention_weights: bool | None = None,
    ) -> Any:
        with attempt(self):
            reducer_of(self, ("sum",))
            require(edge_attr is None or self.lin_edge is None, "it has edge features")
            require(not return_attention_weights, "its attention weights are asked for")
            sources, targets = features(x)
            graph = self._graph(edge_index, sources, targets, size)
            out = join_heads(self._attend(graph, sources, targets), self.concat)
            if self.res is not None and targets is not None:
                out = add_projection(out, targets, self.res)
            return add(out, self.bias)
        edges = for_pyg(edge_index, x)
        return super().forward(x, edges, edge_attr, size, return_attention_weights)

    def _graph(self, edges: Any, sources: Tensor, targets: Tensor | None, size: Any) -> Fixed:
        shape = _graphs.shape_of(edges, sources, targets, size)
        if not self.add_self_loops:
            return _graphs.find(edges, shape)

        def with_loops(index: Tensor) -> Any:
            return add_self_loops(remove_self_loops(index)[0], num_nodes=min(shape))

        return _graphs.find(edges, shape, "one loop each", with_loops)

    def _attend(self, graph: Fixed, sources: Tensor, targets: Tensor | None) -> Any:
        shared = self.lin is not None
        (values,) = project(sources, self.lin if shared else self.lin_src)
        if shared and targets is sources:
            values, source_score, target_score = with_scores(values, self.att_src, self.att_dst)
        else:
            values, source_score = with_scores(values, self.att_src)
            if targets is None:
                target_score = source_score.new_zeros(graph.matrix.shape[0], self.heads)
            else:
                (projected,) = project(targets, self.lin if shared else self.lin_dst)
                _, target_score = with_scores(projected, self.att_dst)
        values = values.view(-1, self.heads, self.out_channels)
        dropout = self.dropout if self.training else 0
        return attend_by_scores(
            graph, values, source_score, target_score, self.negative_slope, dropout
        )


class TransformerConv(_Subclass, nn.TransformerConv):
    @torch.compiler.disable
    def forward(
        self,
        x: Any,
        edge_index: Any,
        edge_attr: Tensor | None = None,
        return_attention_weights: bool | None = None,
    ) -> Any:
        with attempt(self):
            reducer_of(self, ("sum",))
            require(edge_attr is None and self.lin_edge is None, "it has edge features")
            require(return_attention_weights is None, "its attention weights are asked for")
            sources, targets = features(x)
            if targets is None:
                raise Uncovered("the targets have no features")
            graph = _graphs.find(edge_index, _graphs.shape_of(edge_index, sources, targets))
            of_sources = [self.lin_key, self.lin_value]
            of_targets = [self.lin_query, self.lin_skip] if self.root_weight else [self.lin_query]
            if sources is targets:
                key, value, query, *skips = project(sources, *of_sources, *of_targets)
            else:
                key, value = project(sources, *of_sources)
                query, *skips = project(targets, *of_targets)
            q, k, v = (one.view(-1, self.heads, self.out_channels) for one in (query, key, value))
            dropout = self.dropout if self.training else 0
            out = join_heads(attend(graph, q, k, v, dropout), self.concat)
            skip = skips[0] if skips else None
            if skip is None or self.lin_beta is None:
                return add(out, skip)
            beta = self.lin_beta(torch.cat([out, skip, out - skip], dim=-1)).sigmoid()
            return beta * skip + (1 - beta) * out
        return super().forward(x, for_pyg(edge_index, x), edge_attr, return_attention_weights)


class RGCNConv(_Subclass, nn.RGCNConv):
    @torch.compiler.disable
    def forward(self, x: Any, edge_index: Any, edge_type: Tensor | None = None) -> Any:
        with attempt(self):
            reducer = reducer_of(self, ("sum", "mean"))
            require(self.num_blocks is None, "its weights are block-diagonal")
            require(not is_adjacency(edge_index), "the edges are an adj_t")
            sources, targets = features(x)
            if targets is None or edge_type is None:
                raise Uncovered("the targets have no features, or the edges no types")
            shape = _graphs.shape_of(edge_index, sources, targets)
            graph = self._graph(_graphs.find(edge_index, shape).typed(edge_type), reducer)
            weight = self.weight
            if self.num_bases is not None:
                weight = (self.comp @ weight.flatten(1)).view(-1, *weight.shape[1:])
            out = relate(graph, sources, weight)
            # PyG adds up in a tensor of the default type.
            out = out.to(torch.promote_types(out.dtype, torch.get_default_dtype()))
            return add(add(out, None if self.root is None else targets @ self.root), self.bias)
        return super().forward(x, for_pyg(edge_index, x), edge_type)

    def _graph(self, typed: Fixed, reducer: str) -> Fixed:
        def weigh() -> Fixed:
            types = typed.operands["type"]
            known = ((types >= 0) & (types < self.num_relations)).all()
            require(known and types.shape == (typed.matrix.entries,), "edge_type does not fit")
            if reducer == "sum":
                return Fixed(typed.matrix, typed.operands)
            rows, columns = typed.matrix.coordinates()
            groups = torch.from_numpy(rows.astype("int64") * self.num_relations + types)
            _, group, counts = groups.unique(return_inverse=True, return_counts=True)  # type: ignore[no-untyped-call]
            weights = counts.double().reciprocal()[group]
            graph = Graph.from_coordinates(typed.matrix.shape, (rows, columns), weights)
            return Fixed(graph._structure, typed.operands)

        return typed.derive((reducer, self.num_relations), weigh)


SUBCLASSES: dict[type, type] = {
    subclass.__bases__[1]: subclass
    for subclass in (GCNConv, SAGEConv, GINConv, GATConv, TransformerConv, RGCNConv)
}


def accelerate(model: Model) -> Model:
    """Turns each of PyG's layers that has a subclass here into it, in place, and returns `model`.

    Parameters, optimisers and the `state_dict` are untouched. Users' own subclasses are left alone.
    """
    if not isinstance(model, torch.nn.Module):
        raise TypeError(f"model must be a torch.nn.Module, not {type(model).__name__}")
    for module in model.modules():
        if type(module) in SUBCLASSES:
            module.__class__ = SUBCLASSES[type(module)]
    return model
