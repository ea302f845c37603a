"""The eight functions on a graph in steady use, with operands of every kind."""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from layers import turns
from operators.attention import HEADS, SLOPE, gather, layer_peers, sampled_products
from operators.case import Call, Peer
from operators.matrix import Matrix, random_reals
from operators.products import RELATIONS
from torch import Tensor
from torch.nn.functional import leaky_relu
from torch_geometric.utils import scatter, softmax

import sptune
from interfaces.race import changed, race
from sptune._kernels import SETTLED_CALLS

# Makes an operand of the given shape.
Maker = Callable[..., Tensor]
Contenders = tuple[Callable[..., Any], list[Tensor], list[Peer]]


def spmm(a: Matrix, width: int, make: Maker) -> Contenders:
    x = make(a.shape[1], width)
    ones = torch.ones(a.nnz, dtype=x.dtype)
    csr, by_scipy = a.torch_csr(ones), a.scipy_csr(ones)
    peers = [
        Peer("torch", "A @ X", lambda: csr @ x),
        Peer("torch", "sparse.mm", lambda: torch.sparse.mm(csr, x, "sum")),
        Peer("torch", "embedding_bag", lambda: a.bags(x)),
        Peer("PyG", "messages", lambda: scatter(gather(x, a.columns), a.rows, 0, a.shape[0])),
    ]
    if not x.requires_grad:
        peers.append(Peer("SciPy", "A @ X", partial(by_scipy.__matmul__, x.numpy())))
    return partial(sptune.spmm, a.graph()), [x], peers


def sddmm(a: Matrix, width: int, make: Maker) -> Contenders:
    u, v = make(a.shape[0], width), make(a.shape[1], width)
    pattern = a.torch_csr(torch.ones(a.nnz, dtype=u.dtype))
    peers = [
        Peer("torch", "gathers", lambda: (gather(u, a.rows) * gather(v, a.columns)).sum(1)),
        Peer("torch", "sampled_addmm", lambda: sampled_products(pattern, u, v)),
    ]
    return partial(sptune.sddmm, a.graph()), [u, v], peers


def edge_softmax(a: Matrix, _width: int, make: Maker) -> Contenders:
    e = make(a.nnz, HEADS)
    peers = [
        Peer("PyG", "by offsets", lambda: softmax(e, ptr=a.long_offsets)),
        Peer("PyG", "by index", lambda: softmax(e, a.rows, num_nodes=a.shape[0])),
    ]
    return partial(sptune.edge_softmax, a.graph()), [e], peers


def attention(a: Matrix, width: int, make: Maker) -> Contenders:
    q, k, v = (make(a.shape[axis], HEADS, max(width // HEADS, 1)) for axis in (0, 1, 1))

    def scores() -> Tensor:
        return (gather(q, a.rows) * gather(k, a.columns)).sum(2) * q.shape[2] ** -0.5

    return partial(sptune.attention, a.graph()), [q, k, v], attending(a, scores, v)


def gat(a: Matrix, width: int, make: Maker) -> Contenders:
    x = make(a.shape[1], HEADS, max(width // HEADS, 1))
    source, target = make(a.shape[1], HEADS), make(a.shape[0], HEADS)

    def scores() -> Tensor:
        return leaky_relu(gather(source, a.columns) + gather(target, a.rows), SLOPE)

    return partial(sptune.gat, a.graph()), [x, source, target], attending(a, scores, x)


def attending(a: Matrix, scores: Callable[[], Tensor], x: Tensor) -> list[Peer]:
    """The gradient of a sparse product's values goes through a dense matrix of rows by columns."""
    return [p for p in layer_peers(a, scores, x) if p.library == "PyG" or not x.requires_grad]


def rgcn(a: Matrix, width: int, make: Maker) -> Contenders:
    types = torch.randint(RELATIONS, (a.nnz,))
    x, w = make(a.shape[1], width), make(RELATIONS, width, width)
    tall = Matrix.of((a.shape[0] * RELATIONS, a.shape[1]), a.rows * RELATIONS + types, a.columns)
    csr = tall.torch_csr(torch.ones(a.nnz, dtype=x.dtype))
    peers = [
        Peer("torch", "A @ X", lambda: (csr @ x).view(a.shape[0], -1) @ w.flatten(0, 1)),
        Peer("torch", "embedding_bag", lambda: tall.bags(x).view(a.shape[0], -1) @ w.flatten(0, 1)),
    ]
    return partial(sptune.rgcn, a.graph(), types), [x, w], peers


def segment_reduce(a: Matrix, width: int, make: Maker) -> Contenders:
    x, offsets, positions = make(a.nnz, width), a.long_offsets, torch.arange(a.nnz)
    selector = Matrix((a.shape[0], a.nnz), a.rows, positions, positions)
    peers = [
        Peer("torch", "segment_reduce", lambda: torch.segment_reduce(x, "sum", offsets=offsets)),
        Peer("torch", "embedding_bag", lambda: selector.bags(x)),
        Peer("PyG", "scatter", lambda: scatter(x, a.rows, 0, a.shape[0])),
    ]
    return lambda x: sptune.segment_reduce(x, offsets), [x], peers


def scatter_nd(a: Matrix, width: int, make: Maker) -> Contenders:
    targets = a.rows[torch.randperm(a.nnz)]
    data, updates, indices = make(a.shape[0], width), make(a.nnz, width), targets[None]
    spread = targets[:, None].expand_as(updates)
    peers = [
        Peer("torch", "index_add", lambda: data.index_add(0, targets, updates)),
        Peer("torch", "scatter_add", lambda: data.scatter_add(0, spread, updates)),
    ]
    return lambda data, updates: sptune.scatter_nd(data, indices, updates), [data, updates], peers


FUNCTIONS = [spmm, sddmm, edge_softmax, attention, gat, rgcn, segment_reduce, scatter_nd]


def misaligned(*shape: int) -> Tensor:
    return random_reals(int(np.prod(shape)) + 1)[1:].view(shape)


def tracked(*shape: int) -> Tensor:
    return random_reals(*shape).requires_grad_()


KINDS: dict[str, Maker] = {"torch": random_reals, "NumPy": random_reals, "gradients": tracked}
ODD_KINDS: dict[str, Maker] = {
    "misaligned": misaligned,
    "transposed": lambda *shape: random_reals(*shape[1:], shape[0]).movedim(-1, 0),
    "step 2": lambda *shape: random_reals(*shape, 2)[..., 0],
    "column slice": lambda *shape: random_reals(*shape[:-1], 3 * shape[-1])[..., : shape[-1]],
    "f64": lambda *shape: random_reals(*shape).double(),
    "stride-0 gradients": tracked,
}


def with_gradients(operands: list[Tensor], incoming: Tensor, forward: Call) -> Call:
    return lambda: torch.autograd.grad(forward(), operands, incoming)


def contest(function: Any, a: Matrix, width: int, kind: str) -> tuple[Call, list[Peer]]:
    call, operands, peers = function(a, width, (KINDS | ODD_KINDS)[kind])
    ours = partial(call, *(x.numpy() if kind == "NumPy" else x for x in operands))
    if not operands[0].requires_grad:
        return ours, peers
    result = ours()
    shape = result.shape if kind == "gradients" else (*result.shape[:-1], 1)
    incoming = random_reals(*shape).expand_as(result)
    backward = partial(with_gradients, operands, incoming)
    return backward(ours), changed(peers, backward)


def measure(kinds: dict[str, Maker], options: argparse.Namespace) -> Iterator[list[str]]:
    for source in options.graphs:
        a = Matrix.load(source)
        for function in FUNCTIONS:
            for width, kind in ((w, k) for w in options.widths or [32] for k in kinds):
                ours, peers = contest(function, a, width, kind)
                for _ in range(SETTLED_CALLS):
                    ours()
                turns.tune(options, ours)
                label = f"{Path(source).stem} {function.__name__} F={width}, {kind}"
                yield race(label, ours, peers, options.rounds)
