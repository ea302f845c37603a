"""New graphs that run the code of earlier ones, and calls that go straight to their plan."""

import numpy as np
import pytest
import torch

import sptune
from sptune._kernels import SETTLED_CALLS


def by_messages(edges, x, values=None):
    messages = x[edges[0]] if values is None else values[:, None] * x[edges[0]]
    return torch.zeros_like(x).index_add(0, edges[1], messages)


def test_batches_of_one_size_class_each_get_their_own_result():
    torch.manual_seed(0)
    for batch in range(12):
        nodes = 33 + batch
        edges = torch.randint(nodes, (2, 130 + 9 * batch))
        if batch % 3 == 1:  # Such a graph needs no map to the caller's edge numbers.
            edges = edges[:, edges[1].argsort()]
        x = torch.randn(nodes, 5, requires_grad=True)
        values = torch.randn(edges.shape[1], requires_grad=True)
        ours = sptune.spmm(sptune.Graph.from_edge_index(edges, nodes), x, values=values)
        results = [
            (y, *torch.autograd.grad(y.square().sum(), (x, values)))
            for y in (ours, by_messages(edges, x, values))
        ]
        torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)
        scattered = sptune.scatter_nd(x, edges[1:], x[edges[0]])
        torch.testing.assert_close(scattered, x + by_messages(edges, x))


def test_two_operators_of_one_name_do_not_share_their_code(tmp_path):
    graph, x = sptune.Graph.from_edge_index([[0], [1]]), np.ones(2, np.float32)
    for factor in (2, 3):
        (tmp_path / "times.sp").write_text(
            "op times(A: [M, sparse N], X: [N]) -> (Y: [M]) "
            f"{{ Y[i] = sum(j in A[i]) {factor} * X[j] }}"
        )
        assert sptune.run(tmp_path / "times.sp", graph, X=x).tolist() == [0, factor]


@pytest.fixture
def steady():
    edges, x = torch.randint(9, (2, 30)), torch.randn(9, 4)
    graph = sptune.Graph.from_edge_index(edges, 9)
    for _ in range(SETTLED_CALLS):
        sptune.spmm(graph, x)
    assert graph._fixed.steady.call(("spmm", (("reduce", "sum"),)), {"X": x}) is not None
    return graph, edges, x


def test_a_call_unlike_the_steady_ones_gets_its_own_result(steady):
    graph, edges, x = steady
    for other in (x + 1, x.double(), x[:, :3], x.T.contiguous().T):
        torch.testing.assert_close(sptune.spmm(graph, other), by_messages(edges, other))
    assert isinstance(sptune.spmm(graph, x.numpy()), np.ndarray)
    values = torch.randn(30)
    torch.testing.assert_close(sptune.spmm(graph, x, values=values), by_messages(edges, x, values))
    degrees = torch.bincount(edges[1], minlength=9).clamp(min=1)[:, None]
    torch.testing.assert_close(sptune.spmm(graph, x, "mean"), by_messages(edges, x) / degrees)
    assert sptune.spmm(graph, x.clone().requires_grad_()).requires_grad
    with pytest.raises(ValueError, match=r"x has shape \[4, 9\]"):
        sptune.spmm(graph, x.T)
    with torch.autograd.forward_ad.dual_level(), pytest.raises(NotImplementedError):
        sptune.spmm(graph, x)


def test_steady_calls_heed_the_log_and_tuning(steady, monkeypatch):
    graph, edges, x = steady
    monkeypatch.setenv("SPTUNE_REQUIRE", "tuned")
    with pytest.raises(ValueError, match="SPTUNE_REQUIRE"):
        sptune.spmm(graph, x)
    monkeypatch.delenv("SPTUNE_REQUIRE")
    sptune.spmm(graph, x)
    with sptune.tuning(trials=1):
        sptune.spmm(graph, x)
    monkeypatch.setenv("SPTUNE_REQUIRE", "tuned")
    torch.testing.assert_close(sptune.spmm(graph, x), by_messages(edges, x))


@pytest.mark.parametrize("count", [8, 100_000])
def test_indices_that_change_in_place_are_noticed(count):
    indices, data, updates = torch.zeros(1, count, dtype=int), torch.zeros(2), torch.ones(count)
    for _ in range(SETTLED_CALLS + 1):
        assert sptune.scatter_nd(data, indices, updates).tolist() == [count, 0]
    indices.numpy()[0, -1] = 1
    assert sptune.scatter_nd(data, indices, updates).tolist() == [count - 1, 1]
