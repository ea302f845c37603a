"""Batches of small graphs, each of which is new to the call that gets it."""

import argparse
import copy
import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
from layers import turns
from operators.case import Call, Peer
from operators.matrix import offsets_of, random_reals
from torch import Tensor
from torch_geometric import nn
from torch_geometric.utils import scatter

import sptune
from interfaces.race import race

GRAPHS_A_BATCH = (1, 32, 256, 4000)
NODES, EDGES = 25, 55  # Of each graph, as in sets of molecules.
BATCHES = 16  # More than sptune keeps of arrays that no longer exist.
MODELS = {"GCN": nn.GCN, "GraphSAGE": nn.GraphSAGE, "GIN": nn.GIN, "GAT": partial(nn.GAT, heads=4)}


def draw_edges(graphs: int) -> Tensor:
    first = (NODES * torch.arange(graphs)).repeat_interleave(EDGES)
    return first + torch.randint(NODES, (2, len(first)))


def on_each(batches: list[Tensor], step: Callable[[Tensor], Any]) -> Call:
    """Each call gets the next batch, in a tensor that ends with the call, as a loader's does. The
    first two, by which results are checked, get the same."""
    coming = itertools.chain(batches[:1], itertools.cycle(batches))
    return lambda: step(next(coming).detach())


def steps(graphs: int, width: int) -> Iterator[tuple[str, list[Tensor], Any, dict[str, Any]]]:
    """A label, the batches, sptune's step, and those of the peers."""
    batches, nodes = [draw_edges(graphs) for _ in range(BATCHES)], NODES * graphs
    x, updates = random_reals(nodes, width), random_reals(EDGES * graphs, width)
    tracked = x.clone().requires_grad_()

    def ours(x: Tensor, edges: Tensor) -> Any:
        return sptune.spmm(sptune.Graph.from_edge_index(edges, nodes), x)

    products = {
        "index_add": lambda x, e: torch.zeros_like(x).index_add_(0, e[1], x.index_select(0, e[0])),
        "scatter": lambda x, e: scatter(x.index_select(0, e[0]), e[1], 0, nodes),
    }
    yield "spmm", batches, partial(ours, x), {k: partial(f, x) for k, f in products.items()}

    def backward(product: Any, edges: Tensor) -> Any:
        return torch.autograd.grad(product(tracked, edges), tracked, x)

    both_ways = {name: partial(backward, product) for name, product in products.items()}
    yield "spmm and its gradient", batches, partial(backward, ours), both_ways

    scatters = {
        "index_add": lambda e: x.index_add(0, e[1], updates),
        "scatter_add": lambda e: x.scatter_add(0, e[1, :, None].expand_as(updates), updates),
    }
    yield "scatter_nd", batches, lambda e: sptune.scatter_nd(x, e[1:], updates), scatters

    offsets = [offsets_of(torch.bincount(edges[1], minlength=nodes)) for edges in batches]
    positions = torch.arange(len(updates))
    bags = partial(torch.nn.functional.embedding_bag, mode="sum", include_last_offset=True)
    segments = {
        "segment_reduce": lambda o: torch.segment_reduce(updates, "sum", offsets=o),
        "embedding_bag": lambda o: bags(positions, updates, o),
    }
    yield "segment_reduce", offsets, partial(sptune.segment_reduce, updates), segments

    def train(model: Any, edges: Tensor) -> Tensor:
        gradients = torch.autograd.grad(model(x, edges).square().mean(), list(model.parameters()))
        return torch.cat([gradient.ravel() for gradient in gradients])

    for name, make in MODELS.items():
        # A smooth activation, so that rounding flips no gradient on or off.
        theirs = make(width, width, num_layers=3, act="elu")
        accelerated = partial(train, sptune.pyg.accelerate(copy.deepcopy(theirs)))
        yield f"{name}, 3 layers trained", batches, accelerated, {"PyG": partial(train, theirs)}


def measure(options: argparse.Namespace) -> Iterator[list[str]]:
    for graphs, width in itertools.product(GRAPHS_A_BATCH, options.widths or [64]):
        for label, batches, ours, others in steps(graphs, width):
            turns.tune(options, lambda: [ours(batch.detach()) for batch in batches])  # noqa: B023
            peers = [Peer("torch", form, on_each(batches, step)) for form, step in others.items()]
            case = f"{graphs} graphs F={width}, {label}"
            yield race(case, on_each(batches, ours), peers, options.rounds)
