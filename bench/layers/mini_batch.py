"""Two layers of GraphSAGE on sampled neighbourhoods, each of which sptune sees once."""

import argparse
import copy
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse
import torch
from torch_geometric import nn

import sptune
from layers import turns

COLUMNS = ["Case", "Nodes", "Edges", "sptune, ms", "PyG, ms", "Ratio"]
SEEDS = 1024
FAN_OUTS = (15, 10)
BATCHES_A_TURN = 4

Batch = tuple[torch.Tensor, torch.Tensor]


def sample(adjacency: Any, x: torch.Tensor, random: np.random.Generator) -> Batch:
    """As NeighborLoader does: without replacement, seeds first, and each hop from the new nodes."""
    nodes = frontier = random.permutation(adjacency.shape[0])[:SEEDS]
    hops = []
    for fan_out in FAN_OUTS:
        rows = adjacency[frontier].tocoo()
        order = np.lexsort((random.random(rows.nnz), rows.row))
        kept = order[np.arange(rows.nnz) - np.searchsorted(rows.row, rows.row) < fan_out]
        hops.append(np.stack([rows.col[kept], frontier[rows.row[kept]]]))
        frontier = np.setdiff1d(rows.col[kept], nodes)
        nodes = np.concatenate([nodes, frontier])
    numbers = np.empty(adjacency.shape[0], np.int64)
    numbers[nodes] = np.arange(len(nodes))
    return x[nodes], torch.from_numpy(numbers[np.hstack(hops)])


def train(model: Any, batches: Iterator[Batch]) -> list[torch.Tensor]:
    for x, edges in itertools.islice(batches, BATCHES_A_TURN):
        out = model(x, edges)[:SEEDS]
        gradients = torch.autograd.grad(out.square().mean(), list(model.parameters()))
    return [out.detach(), *gradients]


def measure(source: str, width: int, options: argparse.Namespace) -> list[str]:
    graph = sptune.Graph(source)
    nodes = max(graph.shape[-2:])
    adjacency = scipy.sparse.csr_array((np.ones(graph.nnz), graph.coordinates()[-2:]), (nodes,) * 2)
    x, random = torch.randn(nodes, width), np.random.default_rng(0)
    batches = [
        sample(adjacency, x, random) for _ in range(BATCHES_A_TURN * (2 * options.rounds + 2))
    ]
    theirs = nn.GraphSAGE(width, width, num_layers=len(FAN_OUTS))
    ours = sptune.pyg.accelerate(copy.deepcopy(theirs))

    for_us, for_them = iter(batches), iter(batches[BATCHES_A_TURN:])
    first = list(itertools.islice(for_us, BATCHES_A_TURN))
    turns.tune(options, lambda: train(ours, iter(first)))
    turns.check(train(ours, for_us), train(theirs, for_them))
    steps = {"ours": lambda: train(ours, for_us), "theirs": lambda: train(theirs, for_them)}
    seconds = turns.median_seconds(steps, options.rounds)
    return [
        f"{Path(source).name} {width}",
        *map(str, (len(batches[0][0]), batches[0][1].shape[1])),
        *(f"{1e3 * seconds[rival] / BATCHES_A_TURN:.1f}" for rival in steps),
        f"{seconds['theirs'] / seconds['ours']:.2f}",
    ]
