"""Sparse matrices times dense ones."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import scipy.sparse
import torch
from torch import Tensor
from torch_geometric import EdgeIndex

import sptune
from operators import mkl_peer
from operators.case import Benchmark, Case, DglPeer, Peer, Planner
from operators.matrix import Matrix, random_reals
from sptune._operators import projects

BATCH = 4
BLOCK = 4
ELL_LENGTH = 16
RELATIONS = 8
# spmm_dense_iter tries every element of the matrix, so it runs on small ones only.
MOST_DENSE_ELEMENTS = 10**7


def product_peers(
    a: Matrix, values: Tensor | None, x: Tensor, reduce: str = "sum"
) -> list[Peer | DglPeer]:
    weights = torch.ones(a.nnz) if values is None else values
    csr = a.torch_csr(weights)
    edges = EdgeIndex(torch.stack([a.rows, a.columns]), sparse_size=a.shape, sort_order="row")
    peers: list[Peer | DglPeer] = [
        Peer("torch", "sparse.mm", lambda: torch.sparse.mm(csr, x, reduce)),
        Peer("embedding_bag", reduce, lambda: a.bags(x, values, reduce)),
        Peer(
            "PyG", "EdgeIndex.matmul", lambda: edges.matmul(x, input_value=weights, reduce=reduce)
        ),
        DglPeer(f"copy_u_{reduce}", a, [x])
        if values is None
        else DglPeer(f"u_mul_e_{reduce}", a, [x, values[:, None]]),
    ]
    if reduce == "max":
        return peers
    scaled = weights / a.degrees[a.rows] if reduce == "mean" else weights
    linear, by_scipy = a.torch_csr(scaled), a.scipy_csr(scaled)
    operand = x.squeeze(1)  # A vector, where the width is 1.
    return [
        *peers,
        Peer("torch", "A @ X", lambda: linear @ operand),
        Peer("MKL", "optimised", mkl_peer.product(a, scaled, x) if mkl_peer.library() else None),
        Peer("SciPy", "A @ X", lambda: by_scipy @ operand.numpy()),
    ]


def weighted(plan: Planner, a: Matrix, width: int, op: str = "spmm") -> Iterator[Case]:
    values, x = random_reals(a.nnz), random_reals(a.shape[1], width)
    ours = plan(op, a.graph(values), F=width)
    yield Case(f"F={width}", ours, {"X": x}, product_peers(a, values, x))


def unweighted(plan: Planner, a: Matrix, width: int, reduce: str) -> Iterator[Case]:
    x = random_reals(a.shape[1], width)
    ours = plan("spmm", a.graph(), F=width, reduce=reduce)
    yield Case(f"F={width}", ours, {"X": x}, product_peers(a, None, x, reduce))


def bf16(plan: Planner, a: Matrix, width: int) -> Iterator[Case]:
    """Only where X in f32 outgrows the last cache."""
    cache = Path("/sys/devices/system/cpu/cpu0/cache/index3/size").read_text()
    if 4 * a.shape[1] * width <= 1024 * int(cache.strip("K\n")):
        return
    graph, x = a.graph(random_reals(a.nnz)), random_reals(a.shape[1], width).bfloat16()
    ours = plan("spmm", graph, F=width, dtype="bf16")
    own = partial(plan("spmm", graph, F=width), X=x.float())
    yield Case(f"F={width}", ours, {"X": x}, [], {"own f32": own})


def dense_iter(plan: Planner, a: Matrix, width: int) -> Iterator[Case]:
    if a.shape[0] * a.shape[1] <= MOST_DENSE_ELEMENTS:
        yield from weighted(plan, a, width, "spmm_dense_iter")


def ell(plan: Planner, a: Matrix, width: int) -> Iterator[Case]:
    """Each row takes a fixed number of the graph's entries, from its own first one on."""
    entries = (a.long_offsets[:-1, None] + torch.arange(ELL_LENGTH)).ravel() % a.nnz
    rows = torch.arange(a.shape[0]).repeat_interleave(ELL_LENGTH)
    return weighted(plan, Matrix.of(a.shape, rows, a.columns[entries]), width, "ell_spmm")


def batch(plan: Planner, a: Matrix, width: int) -> Iterator[Case]:
    values, x = random_reals(a.nnz), random_reals(BATCH, a.shape[1], width)
    csr = a.torch_csr(values)

    def as_one_product() -> Tensor:
        y = csr @ x.transpose(0, 1).flatten(1)
        return y.view(-1, BATCH, width).transpose(0, 1).contiguous()

    peers = [
        Peer("torch", "one product", as_one_product),
        Peer("torch", "in turn", lambda: torch.stack([csr @ part for part in x])),
        Peer("embedding_bag", "in turn", lambda: torch.stack([a.bags(part, values) for part in x])),
    ]
    yield Case(f"B={BATCH} F={width}", plan("batch_spmm", a.graph(values), X=x), {"X": x}, peers)


def bsr(plan: Planner, a: Matrix, width: int) -> Iterator[Case]:
    """Each entry of the graph becomes a block."""
    blocks, x = random_reals(a.nnz, BLOCK, BLOCK), random_reals(a.shape[1], BLOCK, width)
    shape, flat = (a.shape[0] * BLOCK, a.shape[1] * BLOCK), x.flatten(0, 1)
    by_scipy = scipy.sparse.bsr_array((blocks.numpy(), a.indices.numpy(), a.offsets.numpy()), shape)
    by_torch = torch.sparse_bsr_tensor(a.offsets, a.indices, blocks, shape, check_invariants=False)
    plain = by_scipy.tocsr()
    csr = torch.sparse_csr_tensor(
        plain.indptr, plain.indices, plain.data, shape, check_invariants=False
    )
    peers = [
        Peer("torch", "BSR", lambda: by_torch @ flat),
        Peer("torch", "CSR", lambda: csr @ flat),
        Peer("SciPy", "BSR", lambda: by_scipy @ flat.numpy()),
    ]
    yield Case(f"F={width}", plan("bsr_spmm", a.graph(blocks), X=x), {"X": x}, peers)


def hyper_gnn(plan: Planner, a: Matrix, width: int) -> Iterator[Case]:
    x, ones = random_reals(a.shape[0], width), torch.ones(a.nnz)
    back = Matrix.of((a.shape[1], a.shape[0]), a.columns, a.rows)
    csr, csr_back = a.torch_csr(ones), back.torch_csr(ones)
    peers = [
        Peer("torch", "H @ (H.T @ X)", lambda: csr @ (csr_back @ x)),
        Peer(
            "torch",
            "sparse.mm",
            lambda: torch.sparse.mm(csr, torch.sparse.mm(csr_back, x, "sum"), "sum"),
        ),
        Peer("embedding_bag", "twice", lambda: a.bags(back.bags(x))),
    ]
    yield Case(f"F={width}", plan("hyper_gnn", a.graph(), X=x), {"X": x}, peers)


def rgcn(plan: Planner, a: Matrix, width: int, hetero: bool) -> Iterator[Case]:
    types, ones = torch.randint(RELATIONS, (a.nnz,)), torch.ones(a.nnz)
    x, w = random_reals(a.shape[1], width), random_reals(RELATIONS, width, width)
    # Transform every node by every relation and then gather, or the other way round.
    wide = Matrix.of((a.shape[0], a.shape[1] * RELATIONS), a.rows, a.columns * RELATIONS + types)
    tall = Matrix.of((a.shape[0] * RELATIONS, a.shape[1]), a.rows * RELATIONS + types, a.columns)
    wide_csr, tall_csr = wide.torch_csr(ones), tall.torch_csr(ones)

    def transformed() -> Tensor:
        return (x @ w.transpose(0, 1).flatten(1)).view(-1, width)

    def transform(sums: Tensor) -> Tensor:
        return sums.view(a.shape[0], -1) @ w.flatten(0, 1)

    peers = [
        Peer("torch", "transform first", lambda: wide_csr @ transformed()),
        Peer("torch", "gather first", lambda: transform(tall_csr @ x)),
        Peer("embedding_bag", "transform first", lambda: wide.bags(transformed())),
        Peer("embedding_bag", "gather first", lambda: transform(tall.bags(x))),
    ]
    inputs, project = {"X": x, "W": w}, projects(a.shape, a.nnz, RELATIONS)
    if hetero:
        graph = sptune.Graph.from_coordinates((RELATIONS, *a.shape), [types, a.rows, a.columns])
        ours = plan("rgcn_hetero", graph, project=project, **inputs)
    else:
        ours = plan("rgcn", a.graph(), type=types, project=project, **inputs)
    yield Case(f"F={width}", ours, inputs, peers)


BENCHMARKS = {
    "spmm": Benchmark(weighted, (32, 128)),
    "spmm_widths": Benchmark(weighted, (1, 7, 16, 47, 100, 256, 602)),
    "spmm_sum": Benchmark(partial(unweighted, reduce="sum"), (32, 128)),
    "spmm_mean": Benchmark(partial(unweighted, reduce="mean"), (32, 128)),
    "spmm_max": Benchmark(partial(unweighted, reduce="max"), (32, 128)),
    "spmm_bf16": Benchmark(bf16, (32, 128)),
    "spmm_dense_iter": Benchmark(dense_iter),
    "batch_spmm": Benchmark(batch),
    "bsr_spmm": Benchmark(bsr),
    "ell_spmm": Benchmark(ell),
    "hyper_gnn": Benchmark(hyper_gnn, (128,)),
    "rgcn": Benchmark(partial(rgcn, hetero=False)),
    "rgcn_hetero": Benchmark(partial(rgcn, hetero=True)),
}
