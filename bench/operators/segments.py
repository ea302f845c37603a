"""Operators on values, segments and tensors of more axes, whose shapes are drawn from a graph."""

from collections.abc import Iterator
from functools import partial

import torch
from torch import Tensor
from torch_geometric.utils import segment

import sptune
from operators.attention import EXAMPLES
from operators.case import Benchmark, Case, Peer, Planner
from operators.matrix import Matrix, offsets_of, random_reals

BLOCK = 4
DEPTH = 64  # The third extent of a three-way tensor.
MEAN_RUN = 4  # Of the levels that are added below a graph's.


def sum_segments(values: Tensor, offsets: Tensor) -> Tensor:
    return torch.segment_reduce(values, "sum", offsets=offsets, unsafe=True)


def segment_peers(x: Tensor, offsets: Tensor) -> list[Peer]:
    lengths, positions = offsets.diff(), torch.arange(len(x))
    a = Matrix((len(lengths), len(x)), torch.repeat_interleave(lengths), positions, positions)
    selector = a.torch_csr(torch.ones(len(x)))
    return [
        Peer("torch", "segment_reduce", lambda: sum_segments(x, offsets)),
        Peer("torch", "sparse product", lambda: selector @ x),
        Peer("embedding_bag", "sum", lambda: a.bags(x.view(len(x), -1))),
        Peer("PyG", "segment", lambda: segment(x, offsets)),
    ]


def segment_reduce(plan: Planner, a: Matrix, width: int) -> Iterator[Case]:
    x = random_reals(a.nnz, width).squeeze(1)
    ours = plan("segment_reduce", None, offsets=a.long_offsets, X=x)
    yield Case(f"F={width}", ours, {"X": x}, segment_peers(x, a.long_offsets))


def csr_reduce(plan: Planner, a: Matrix, _width: int) -> Iterator[Case]:
    values = random_reals(a.nnz)
    by_scipy = a.scipy_csr(values)
    peers = [*segment_peers(values, a.long_offsets), Peer("SciPy", "sum", lambda: by_scipy.sum(1))]
    yield Case("", plan("csr_reduce", a.graph(), A=values), {"A": values}, peers)


def csr_scale(plan: Planner, a: Matrix, _width: int) -> Iterator[Case]:
    values = random_reals(a.nnz)
    peers = [
        Peer("torch", "mul", lambda: values * 2.5),
        Peer("SciPy", "mul", lambda: values.numpy() * 2.5),
    ]
    yield Case("", plan("csr_scale", a.graph(), A=values, alpha=2.5), {"A": values}, peers)


def csr2bsr(plan: Planner, a: Matrix, _width: int) -> Iterator[Case]:
    values = random_reals(a.nnz)
    rows, columns = (-(-extent // BLOCK) for extent in a.shape)
    keys = a.rows // BLOCK * columns + a.columns // BLOCK
    blocks = torch.unique(keys)
    within = a.rows % BLOCK * BLOCK + a.columns % BLOCK

    def places() -> Tensor:
        return torch.searchsorted(blocks, keys) * BLOCK**2 + within

    def fill(where: Tensor) -> Tensor:
        return torch.zeros(len(blocks) * BLOCK**2).index_add_(0, where, values)

    structure = sptune.Graph.from_coordinates(
        (rows, columns), [blocks // columns, blocks % columns]
    )
    ours = plan("csr2bsr", a.graph(), A=values, blocks=structure, R=BLOCK, C=BLOCK)
    peers = [
        Peer("torch", "searchsorted", lambda: fill(places())),
        Peer("torch, search kept", "index_add", partial(fill, places())),
    ]
    yield Case("", ours, {"A": values}, peers)


def scatter_nd(plan: Planner, a: Matrix, width: int) -> Iterator[Case]:
    targets = a.rows[torch.randperm(a.nnz)]
    data, updates = random_reals(a.shape[0], width), random_reals(a.nnz, width)
    inputs, spread = {"data": data, "updates": updates}, targets[:, None].expand_as(updates)
    forms = {
        "add": [
            Peer("torch", "index_add", lambda: data.index_add(0, targets, updates)),
            Peer("torch", "scatter_add", lambda: data.scatter_add(0, spread, updates)),
        ],
        "max": [
            Peer("torch", "scatter_reduce", lambda: data.scatter_reduce(0, spread, updates, "amax"))
        ],
    }

    def from_indices(mode: str, schedule: str) -> object:
        fresh = sptune.plan(
            "scatter_nd",
            indices=targets[None],
            mode=mode,
            schedule=schedule,
            data=data,
            updates=updates,
        )
        return fresh(**inputs)

    for mode, peers in forms.items():
        ours = plan("scatter_nd", None, indices=targets[None], mode=mode, **inputs)
        own = partial(from_indices, mode, ours.schedule)
        yield Case(f"F={width} {mode}", ours, inputs, peers, {"own, planned each call": own})


def random_runs(count: int) -> Tensor:
    return offsets_of(torch.randint(2 * MEAN_RUN + 1, (count,)))


def ragged_sum(plan: Planner, a: Matrix, _width: int) -> Iterator[Case]:
    third = random_runs(a.nnz)
    fourth = random_runs(int(third[-1]))
    values = random_reals(int(fourth[-1]))
    offsets = {"T.offsets1": a.long_offsets, "T.offsets2": third, "T.offsets3": fourth}
    for levels, segments in ((1, fourth), (2, fourth[third])):
        ours = plan("ragged_sum", None, levels=levels, T=values, **offsets)
        yield Case(f"levels={levels}", ours, {"T": values}, segment_peers(values, segments))


def fibres(a: Matrix) -> Matrix:
    """A third axis for a graph: row e lists the coordinates under entry e."""
    entries = torch.repeat_interleave(random_runs(a.nnz).diff())
    keys = torch.unique(entries * DEPTH + torch.randint(DEPTH, entries.shape))
    return Matrix.of((a.nnz, DEPTH), keys // DEPTH, keys % DEPTH)


def three_way(a: Matrix, third: Matrix, values: Tensor | None = None) -> sptune.Graph:
    coordinates = [a.rows[third.rows], a.columns[third.rows], third.columns]
    return sptune.Graph.from_coordinates((*a.shape, DEPTH), coordinates, values)


def tensor_sum(plan: Planner, a: Matrix, _width: int) -> Iterator[Case]:
    third = fibres(a)
    values = random_reals(third.nnz)
    peers = segment_peers(values, third.long_offsets[a.long_offsets])
    yield Case("", plan("tensor_sum", three_way(a, third), T=values), {"T": values}, peers)


def masked_tensor_sum(plan: Planner, a: Matrix, _width: int) -> Iterator[Case]:
    third, mask = fibres(a), fibres(a)
    values = random_reals(third.nnz)
    stored, wanted = (part.rows * DEPTH + part.columns for part in (third, mask))
    slices = mask.long_offsets[a.long_offsets]

    def search() -> tuple[Tensor, Tensor]:
        places = torch.searchsorted(stored, wanted).clamp_(max=third.nnz - 1)
        return places, stored[places] == wanted

    def by_search() -> Tensor:
        places, found = search()
        return sum_segments(values[places] * found, slices)

    places, found = search()
    selected = Matrix.of((a.shape[0], third.nnz), a.rows[mask.rows[found]], places[found])
    selector = selected.torch_csr(torch.ones(selected.nnz))
    peers = [
        Peer("torch", "searchsorted", by_search),
        Peer("torch, search kept", "sparse product", lambda: selector @ values),
    ]
    ours = plan("masked_tensor_sum", three_way(a, third), T=values, mask=three_way(a, mask))
    yield Case("", ours, {"T": values}, peers)


def mttkrp(plan: Planner, a: Matrix, width: int) -> Iterator[Case]:
    third = fibres(a)
    values, b, c = (
        random_reals(third.nnz),
        random_reals(a.shape[1], width),
        random_reals(DEPTH, width),
    )
    csr, positions = third.torch_csr(values), torch.arange(a.nnz)
    slices = Matrix((a.shape[0], a.nnz), a.rows, positions, positions)
    selector = slices.torch_csr(torch.ones(a.nnz))

    def times_b(sums: Tensor) -> Tensor:
        return sums.mul_(b.index_select(0, a.columns))

    size = 2 * a.nnz * width
    peers = [
        Peer("torch", "two products", lambda: selector @ times_b(csr @ c), size),
        Peer("embedding_bag", "twice", lambda: slices.bags(times_b(third.bags(c, values))), size),
    ]
    ours = plan(str(EXAMPLES / "mttkrp.sp"), three_way(a, third, values), B=b, C=c)
    yield Case(f"F={width}", ours, {"B": b, "C": c}, peers)


BENCHMARKS = {
    "csr_reduce": Benchmark(csr_reduce, ()),
    "csr_scale": Benchmark(csr_scale, ()),
    "csr2bsr": Benchmark(csr2bsr, ()),
    "segment_reduce": Benchmark(segment_reduce, (1, 32)),
    "scatter_nd": Benchmark(scatter_nd),
    "ragged_sum": Benchmark(ragged_sum, ()),
    "tensor_sum": Benchmark(tensor_sum, ()),
    "masked_tensor_sum": Benchmark(masked_tensor_sum, ()),
    "mttkrp": Benchmark(mttkrp),
}
