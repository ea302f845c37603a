"""The operators as functions: against plain PyTorch, and their gradients against differences."""

import math
import os
import pickle
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.autograd import forward_ad, gradcheck, gradgradcheck

import sptune

M, N, E = 7, 5, 24
REDUCERS = ["sum", "mean", "max", "min"]


@pytest.fixture
def edges():
    """In no order, with duplicates, and with empty first and last rows."""
    torch.manual_seed(0)
    index = torch.stack([torch.randint(N, (E,)), torch.randint(1, M - 1, (E,))])
    index[:, -3:] = index[:, :3]
    return index


@pytest.fixture
def graph(edges):
    return sptune.Graph.from_edge_index(edges, shape=(M, N))


def reals(*shape):
    return torch.randn(shape, dtype=torch.float64, requires_grad=True)


def reduce_rows(messages, row, reduce="sum", rows=M):
    index = row.view(-1, *[1] * (messages.ndim - 1)).expand_as(messages)
    name = {"max": "amax", "min": "amin"}.get(reduce, reduce)
    zeros = messages.new_zeros(rows, *messages.shape[1:])
    return zeros.scatter_reduce(0, index, messages, name, include_self=False)


def softmax_rows(scores, row):
    return scores.exp() / reduce_rows(scores.exp(), row)[row]


def check(function, reference, *inputs):
    torch.testing.assert_close(function(*inputs), reference(*inputs))
    assert gradcheck(function, inputs)


@pytest.mark.parametrize("reduce", REDUCERS)
@pytest.mark.parametrize("width", [(), (3,), (2, 3)])
@pytest.mark.parametrize("weighted", [False, True])
def test_spmm(edges, reduce, width, weighted):
    weight = reals(E).detach() if weighted else torch.ones(E)
    graph = sptune.Graph.from_edge_index(edges, weight=weight if weighted else None, shape=(M, N))
    weight = weight.view(E, *[1] * len(width))
    check(
        lambda x: sptune.spmm(graph, x, reduce),
        lambda x: reduce_rows(weight * x[edges[0]], edges[1], reduce),
        reals(N, *width),
    )


@pytest.mark.parametrize("reduce", REDUCERS)
@pytest.mark.parametrize(("heads", "width"), [((), (3,)), ((2,), (3,)), ((2,), ()), ((1,), (3,))])
def test_spmm_with_values(edges, graph, reduce, heads, width):
    spread = (..., *[None] * len(width))
    check(
        lambda x, w: sptune.spmm(graph, x, reduce, values=w),
        lambda x, w: reduce_rows(w[spread] * x[edges[0]], edges[1], reduce),
        reals(N, *heads, *width),
        reals(E, *heads),
    )


@pytest.mark.parametrize("heads", [(), (2,)])
def test_sddmm_and_edge_softmax(edges, graph, heads):
    check(
        lambda u, v: sptune.sddmm(graph, u, v),
        lambda u, v: (u[edges[1]] * v[edges[0]]).sum(-1),
        reals(M, *heads, 3),
        reals(N, *heads, 3),
    )
    check(
        lambda e: sptune.edge_softmax(graph, e),
        lambda e: softmax_rows(e, edges[1]),
        reals(E, *heads),
    )


def attend(scores, v, edges, dropout):
    torch.manual_seed(1)
    weights = torch.nn.functional.dropout(softmax_rows(scores, edges[1]), dropout)
    return reduce_rows(weights[..., None] * v[edges[0]], edges[1])


@pytest.mark.parametrize(("heads", "dropout"), [((), 0), ((1,), 0), ((2,), 0), ((2,), 0.4)])
def test_attention(edges, graph, heads, dropout):
    def ours(q, k, v):
        torch.manual_seed(1)
        return sptune.attention(graph, q, k, v, dropout)

    def theirs(q, k, v):
        return attend((q[edges[1]] * k[edges[0]]).sum(-1) / math.sqrt(3), v, edges, dropout)

    check(ours, theirs, reals(M, *heads, 3), reals(N, *heads, 3), reals(N, *heads, 3))


@pytest.mark.parametrize(("heads", "dropout"), [((), 0), ((1,), 0), ((2,), 0), ((2,), 0.4)])
def test_gat(edges, graph, heads, dropout):
    def ours(x, source, target):
        torch.manual_seed(1)
        return sptune.gat(graph, x, source, target, 0.3, dropout)

    def theirs(x, source, target):
        scores = torch.nn.functional.leaky_relu(source[edges[0]] + target[edges[1]], 0.3)
        return attend(scores, x, edges, dropout)

    check(ours, theirs, reals(N, *heads, 3), reals(N, *heads), reals(M, *heads))


@pytest.mark.parametrize("weighted", [False, True])
def test_rgcn(edges, weighted):
    weight = reals(E).detach() if weighted else torch.ones(E)
    graph = sptune.Graph.from_edge_index(edges, weight=weight, shape=(M, N))
    types = torch.randint(3, (E,))  # The fourth relation has no edges.

    def theirs(x, w):
        return reduce_rows(
            torch.einsum("e,ef,efo->eo", weight.double(), x[edges[0]], w[types]), edges[1]
        )

    check(lambda x, w: sptune.rgcn(graph, types, x, w), theirs, reals(N, 3), reals(4, 3, 2))
    types.numpy()[:] = 1
    check(lambda x, w: sptune.rgcn(graph, types, x, w), theirs, reals(N, 3), reals(4, 3, 2))


@pytest.mark.parametrize("shape", [(9, 2), (2, 9)], ids=["few sources", "few targets"])
def test_rgcn_between_unlike_sets(shape):
    """With few targets, it is the backward pass that projects."""
    target, source, types = (torch.randint(extent, (E,)) for extent in (*shape, 3))
    graph = sptune.Graph.from_edge_index(torch.stack([source, target]), shape=shape)
    check(
        lambda x, w: sptune.rgcn(graph, types, x, w),
        lambda x, w: reduce_rows(
            torch.einsum("ef,efo->eo", x[source], w[types]), target, rows=shape[0]
        ),
        reals(shape[1], 3),
        reals(3, 3, 2),
    )


@pytest.mark.parametrize("reduce", REDUCERS)
@pytest.mark.parametrize("width", [(), (3,), (2, 2)])
def test_segment_reduce(reduce, width):
    offsets, row = torch.tensor([0, 0, 3, 4, 9, 9]), torch.tensor([1, 1, 1, 2, 3, 3, 3, 3, 3])
    check(
        lambda x: sptune.segment_reduce(x, offsets, reduce),
        lambda x: reduce_rows(x, row, reduce, rows=5),
        reals(9, *width),
    )


@pytest.mark.parametrize("mode", ["add", "update"])
def test_scatter_nd(mode):
    indices = torch.tensor([[0, -1, 0, 1], [1, 0, 1, 1]])

    def theirs(data, updates):
        result = data.clone()
        for (i, j), update in zip(indices.T, updates, strict=True):
            result[i, j] = update + result[i, j] * (mode == "add")
        return result

    check(lambda d, u: sptune.scatter_nd(d, indices, u, mode), theirs, reals(3, 2, 4), reals(4, 4))


def test_products_have_second_derivatives(graph):
    assert gradgradcheck(lambda x, w: sptune.spmm(graph, x, "mean", w), (reals(N, 2), reals(E)))
    assert gradgradcheck(lambda u, v: sptune.sddmm(graph, u, v), (reals(M, 2), reals(N, 2)))
    e = reals(E)
    (first,) = torch.autograd.grad(sptune.edge_softmax(graph, e)[0], e, create_graph=True)
    with pytest.raises(NotImplementedError, match="second derivative"):
        first[0].backward()


def test_gradients_that_are_not_plain_memory(edges, graph):
    x = reals(N, 3)
    assert not torch.autograd.grad(sptune.spmm(graph, x).sgn().sum(), x)[0].any()
    row = torch.nn.functional.embedding(torch.tensor(2), sptune.spmm(graph, x), sparse=True)
    expected = torch.autograd.grad(x[edges[0, edges[1] == 2]].sum(), x)
    torch.testing.assert_close(torch.autograd.grad(row.sum(), x), expected)


@pytest.mark.filterwarnings("ignore:.*torch.jit", "ignore::torch.jit.TracerWarning")
def test_what_would_miss_a_kernel_is_refused(graph):
    def model(x):
        return sptune.spmm(graph, x)

    x = torch.ones(N, 3)
    with forward_ad.dual_level(), pytest.raises(NotImplementedError, match="forward-mode"):
        model(forward_ad.make_dual(x, x))
    with pytest.raises(NotImplementedError, match="is tracing"):
        torch.jit.trace(model, x)
    with pytest.raises(NotImplementedError, match="is transforming"):
        torch.vmap(model, in_dims=1)(x)


def test_max_of_negative_numbers_and_of_none_has_finite_gradients():
    x, values = torch.tensor([-3.0, 5], requires_grad=True), torch.ones(1, requires_grad=True)
    y = sptune.spmm(sptune.Graph.from_edge_index([[0], [1]]), x, "max", values)
    y.backward(torch.ones(()).expand(2))  # A gradient of stride 0.
    assert (y.tolist(), x.grad.tolist(), values.grad.tolist()) == ([0, -3], [1, 0], [-3])


def test_a_scatter_out_of_range_writes_nothing():
    data = np.zeros(3)
    with pytest.raises(ValueError, match="outside"):
        sptune.scatter_nd(data, [[0, 3]], np.array([7.0, 7.0]))
    assert not data.any()


def test_trials_never_touch_the_callers_arrays():
    data, indices, ones = np.zeros(1), np.zeros((1, 4), int), np.ones(4)
    with sptune.tuning(trials=3):
        results = [sptune.scatter_nd(data, indices, ones) for _ in range(2)]
    assert Path(os.environ["SPTUNE_DB"]).exists()
    results.append(sptune.scatter_nd(data, indices, ones))
    assert [y.tolist() for y in results] == [[4]] * 3
    assert (data.tolist(), ones.tolist()) == ([0], [1] * 4)


def test_a_tie_goes_to_the_first_edge_in_the_callers_order():
    graph = sptune.Graph.from_edge_index([[2, 0, 1, 2], [1, 0, 1, 1]], num_nodes=3)
    x, values = torch.ones(3, requires_grad=True), torch.ones(4, requires_grad=True)
    sptune.spmm(graph, x, "max", values).sum().backward()
    assert (x.grad.tolist(), values.grad.tolist()) == ([1, 0, 1], [1, 1, 0, 0])
    x = torch.tensor([1.0, 5, 5, math.nan, 7], requires_grad=True)
    sptune.segment_reduce(x, [0, 3, 5], "max").sum().backward()
    assert x.grad.tolist() == [0, 1, 0, 1, 0]


@pytest.mark.parametrize("nodes", [0, 3])
def test_a_graph_without_edges(nodes):
    graph = sptune.Graph.from_edge_index(torch.zeros(2, 0, dtype=torch.long), nodes)
    x, score = reals(nodes, 2, 3), reals(nodes, 2)
    y = sptune.attention(graph, x, x, x) + sptune.gat(graph, x, score, score)
    y = y + sum(sptune.spmm(graph, x, reduce) for reduce in REDUCERS)
    y.sum().backward()
    assert y.shape == x.shape
    assert [bool(one.any()) for one in (y, x.grad, score.grad)] == [False] * 3


def test_the_gradient_of_values_grows_with_the_entries():
    nodes = 110_000
    graph = sptune.Graph.from_edge_index(torch.arange(20).view(2, 10) * 5000, nodes)
    values = torch.ones(10, requires_grad=True)
    sptune.spmm(graph, torch.ones(nodes, 4), values=values).sum().backward()
    assert values.grad.tolist() == [4] * 10


def test_numpy_in_gives_numpy_out_in_the_widest_type(edges, graph):
    x, values = np.random.default_rng(0).random((3, N)).T, np.arange(E, dtype=np.float32)
    y = sptune.spmm(graph, x, values=values)
    assert (type(y), y.dtype) == (np.ndarray, np.float64)
    expected = reduce_rows(torch.tensor(values[:, None] * x[edges[0]]), edges[1])
    np.testing.assert_allclose(y, expected)
    assert torch.is_tensor(sptune.spmm(graph, torch.tensor(x), values=values))
    ones = np.ones((N, 2))
    assert not sptune.attention(graph, np.ones((M, 2)), ones, ones, dropout=1).any()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda g: sptune.spmm(g, torch.ones(4, 2)), ValueError, r"x has shape \[4, 2\].* 5 col"),
        (lambda g: sptune.spmm(g, torch.ones(N).long()), TypeError, "x must be.*torch.int64"),
        (lambda g: sptune.spmm(g, [1.0] * N), TypeError, "x must be.*list"),
        (lambda g: sptune.spmm(g, torch.ones(N), "prod"), ValueError, "reduce.*'prod'"),
        (lambda g: sptune.spmm(g, torch.ones(N), values=torch.ones(3)), ValueError, r"\[3\].*24"),
        (
            lambda g: sptune.spmm(g, torch.ones(N, 3), values=torch.ones(E, 2)),
            ValueError,
            "2 heads",
        ),
        (
            lambda g: sptune.sddmm(g, torch.ones(M, 2), torch.ones(N, 3)),
            ValueError,
            "3 in V.*2 in U",
        ),
        (lambda g: sptune.rgcn(g, [2] * E, torch.ones(N, 1), torch.ones(2, 1, 1)), ValueError, "2"),
        (lambda g: sptune.segment_reduce(torch.ones(3), [0, 4]), ValueError, r"\[3.*4"),
    ],
)
def test_bad_input_is_named(graph, call, error, message):
    with pytest.raises(error, match=message):
        call(graph)


def test_autocast(edges, graph):
    x, w = torch.randn(N, 4), torch.randn(4, 4, requires_grad=True)
    with torch.autocast("cpu", torch.bfloat16):
        y = sptune.spmm(graph, x @ w, "mean")
    y.sum().backward()
    assert y.dtype == torch.bfloat16
    expected = reduce_rows((x @ w)[edges[0]], edges[1], "mean")
    torch.testing.assert_close(y.float(), expected, rtol=0.05, atol=0.05)
    torch.testing.assert_close(
        w.grad, torch.autograd.grad(expected.sum(), w)[0], rtol=0.05, atol=0.1
    )


def test_torch_compile(graph):
    def model(x):
        return sptune.spmm(graph, x.sin(), "mean").cos().sum()

    x = reals(N, 3)
    compiled = torch.compile(model, backend="aot_eager")
    torch.testing.assert_close(
        torch.autograd.grad(compiled(x), x), torch.autograd.grad(model(x), x)
    )


def test_data_loader_workers():
    graph = sptune.Graph("gen:social,nodes=5000")
    xs = list(torch.randn(3, 5000, 16))
    expected = [sptune.spmm(graph, x) for x in xs]
    loader = torch.utils.data.DataLoader(
        xs, batch_size=None, num_workers=1, timeout=100, collate_fn=lambda x: sptune.spmm(graph, x)
    )
    torch.testing.assert_close(list(loader), expected)


def test_a_graph_can_be_pickled(edges):
    graph = sptune.Graph.from_edge_index(edges, weight=torch.rand(E), shape=(M, N))
    x = torch.randn(N, 2)
    assert sptune.spmm(pickle.loads(pickle.dumps(graph)), x).equal(sptune.spmm(graph, x))
