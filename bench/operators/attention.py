"""Scores on edges, their softmax, and the layers that fuse both with a product."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import leaky_relu_
from torch_geometric.utils import scatter, softmax

from operators.case import Benchmark, Case, DglPeer, Peer, Planner
from operators.matrix import Matrix, random_reals

HEADS = 4
SLOPE = 0.2
HERE = Path(__file__).resolve().parent
EXAMPLES = HERE.parents[1] / "examples"


def gather(x: Tensor, index: Tensor) -> Tensor:
    return x.index_select(0, index)


def with_heads(nodes: int, width: int) -> Tensor:
    return random_reals(nodes, HEADS, max(width // HEADS, 1))


def sampled_products(pattern: Tensor, u: Tensor, v: Tensor) -> Tensor:
    products: Tensor = torch.sparse.sampled_addmm(pattern, u, v.T, beta=0).values()
    return products


def sddmm(plan: Planner, a: Matrix, width: int) -> Iterator[Case]:
    u, v = random_reals(a.shape[0], width), random_reals(a.shape[1], width)
    pattern = a.torch_csr(torch.ones(a.nnz))
    peers: list[Peer | DglPeer] = [
        Peer("torch", "sampled_addmm", lambda: sampled_products(pattern, u, v)),
        DglPeer("u_dot_v", a, [v, u]),
    ]
    yield Case(f"F={width}", plan("sddmm", a.graph(), F=width), {"U": u, "V": v}, peers)


def edge_softmax(plan: Planner, a: Matrix, heads: int) -> Iterator[Case]:
    scores = 4 * random_reals(a.nnz, heads).squeeze(1)
    coo = torch.sparse_coo_tensor(
        torch.stack([a.rows, a.columns]),
        scores,
        (*a.shape, *scores.shape[1:]),
        is_coalesced=True,
        check_invariants=False,
    )
    peers: list[Peer | DglPeer] = [
        Peer("PyG", "by offsets", lambda: softmax(scores, ptr=a.long_offsets)),
        Peer("PyG", "by index", lambda: softmax(scores, a.rows, num_nodes=a.shape[0])),
        Peer("torch", "sparse.softmax", lambda: torch.sparse.softmax(coo, 1).values()),
        DglPeer("edge_softmax", a, [scores]),
    ]
    yield Case(f"H={heads}", plan("edge_softmax", a.graph(), E=scores), {"E": scores}, peers)


def layer_peers(a: Matrix, scores: Callable[[], Tensor], x: Tensor) -> list[Peer]:
    """The softmax of `scores` and the weighted sum of `x`, as PyG's layers do it and by SpMM."""

    def by_messages() -> Any:
        weights = softmax(scores(), a.rows, num_nodes=a.shape[0])
        return scatter(gather(x, a.columns).mul_(weights[..., None]), a.rows, dim_size=a.shape[0])

    def by_products() -> Tensor:
        weights = softmax(scores(), a.rows, num_nodes=a.shape[0]).T.contiguous()
        return torch.stack([a.torch_csr(weights[h]) @ x[:, h] for h in range(HEADS)], 1)

    return [
        Peer("PyG", "messages", by_messages, a.nnz * x[0].numel()),
        Peer("torch", "a product a head", by_products),
    ]


def stages_apart(
    plan: Planner, a: Matrix, scores: Callable[[], Tensor], x: Tensor
) -> Callable[[], Any]:
    normalise = plan("edge_softmax", a.graph(), H=HEADS)
    product = plan("spmm", a.graph(), values="call", X=x)
    return lambda: product(A=normalise(E=scores()), X=x)


def gat(plan: Planner, a: Matrix, width: int) -> Iterator[Case]:
    x = with_heads(a.shape[1], width)
    source, target = random_reals(a.shape[1], HEADS), random_reals(a.shape[0], HEADS)
    ends = {"source_score": source, "target_score": target}

    def scores() -> Tensor:
        return leaky_relu_(gather(source, a.columns).add_(gather(target, a.rows)), SLOPE)

    own_scores = partial(plan(str(HERE / "gat_scores.sp"), a.graph(), **ends), **ends)
    yield Case(
        f"F={width}",
        plan("gat", a.graph(), X=x, **ends),
        {"X": x, **ends},
        [*layer_peers(a, scores, x), DglPeer("gat", a, [x, source, target])],
        {"own stages": stages_apart(plan, a, own_scores, x)},
    )


def attention(plan: Planner, a: Matrix, width: int) -> Iterator[Case]:
    q, k, v = (with_heads(a.shape[axis], width) for axis in (0, 1, 1))
    inputs, pattern = {"Q": q, "K": k, "V": v}, a.torch_csr(torch.ones(a.nnz))
    # A model could fold the scale into the weights that make Q, so it costs the rivals nothing.
    scaled = q * q.shape[-1] ** -0.5

    def scores() -> Tensor:
        return torch.stack(
            [sampled_products(pattern, scaled[:, h], k[:, h]) for h in range(HEADS)], 1
        )

    own_scores = partial(plan("sddmm", a.graph(), U=q, V=k), U=scaled, V=k)
    yield Case(
        f"F={width}",
        plan("attention", a.graph(), **inputs),
        inputs,
        [*layer_peers(a, scores, v), DglPeer("attention", a, [q, k, v])],
        {"own stages": stages_apart(plan, a, own_scores, v)},
    )


def gatv2(plan: Planner, a: Matrix, width: int) -> Iterator[Case]:
    source, target = with_heads(a.shape[1], width), with_heads(a.shape[0], width)
    vector = with_heads(1, width)[0]
    by_head = (torch.eye(HEADS)[:, None] * vector[..., None]).flatten(0, 1)
    inputs = {"source": source, "target": target, "a": vector}

    def scores() -> Tensor:
        sums = gather(source, a.columns).add_(gather(target, a.rows))
        return leaky_relu_(sums, SLOPE).flatten(1) @ by_head

    ours = plan(str(EXAMPLES / "gatv2.sp"), a.graph(), **inputs)
    yield Case(f"F={width}", ours, inputs, [Peer("torch", "gathers", scores, 2 * a.nnz * width)])


BENCHMARKS = {
    "sddmm": Benchmark(sddmm, (32, 128)),
    "edge_softmax": Benchmark(edge_softmax, (1, 8)),
    "gat": Benchmark(gat, (32, 128)),
    "attention": Benchmark(attention, (32, 128)),
    "gatv2": Benchmark(gatv2, (128,)),
}
