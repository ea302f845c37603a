"""`sptune.run`: users' own operators, and the gradients that are derived from their text."""

from pathlib import Path

import numpy as np
import pytest
import torch
import torch.nn.functional as functional
from torch.testing import assert_close

import sptune

EXAMPLES = Path(__file__).parents[2] / "examples"
NODES, EDGES, F = 23, 90, 5
SQUARE = "A: [M, sparse M], X: [M, F]"


def draw(*shape, seed=0):
    generator = torch.Generator().manual_seed(seed + sum(shape))
    return torch.randn(shape, dtype=torch.float64, generator=generator).requires_grad_()


# Directed, with duplicates and empty rows, and without loops.
_ends = np.random.default_rng(0).integers(0, NODES - 3, (2, EDGES))
ROW = torch.from_numpy(_ends[0])
COL = torch.from_numpy((_ends[0] + 1 + _ends[1]) % NODES)
TYPE = torch.arange(EDGES) % 3


@pytest.fixture
def graph():
    return sptune.Graph.from_edge_index(torch.stack([COL, ROW]), num_nodes=NODES)


@pytest.fixture
def define(tmp_path):
    def write(text):
        (tmp_path / "mine.sp").write_text(text)
        return tmp_path / "mine.sp"

    return write


def into(index, points, reduce="sum"):
    empty = points.new_zeros(NODES, *points.shape[1:])
    index = index.view(-1, *[1] * (points.ndim - 1)).expand_as(points)
    return empty.scatter_reduce(0, index, points, reduce, include_self=False)


def softmax(scores):
    weights = scores.exp()
    return weights / into(ROW, weights)[ROW]


def compare(ours, theirs, operands):
    """The results, and the gradients of a weighted sum of them."""
    ours, theirs = (r if isinstance(r, tuple) else (r,) for r in (ours, theirs))
    assert_close(ours, theirs)
    weights = [draw(*result.shape, seed=7).detach() for result in theirs]
    wanted = [operand for operand in operands.values() if operand.requires_grad]
    assert_close(
        torch.autograd.grad(ours, wanted, weights),
        torch.autograd.grad(theirs, wanted, weights, materialize_grads=True),
    )


CASES = {
    "nested reductions": (
        f"op f({SQUARE}) -> (Y: [M]) {{"
        "Y[i] = mean(j in A[i]) sqrt(sum(f) (X[i, f] - X[j, f]) * (X[i, f] - X[j, f])) }",
        {"X": (NODES, F)},
        lambda X: into(ROW, (X[ROW] - X[COL]).norm(dim=1), "mean"),
    ),
    "maximum with ties": (
        f"op f({SQUARE}) -> (Y: [M, F]) {{ Y[i, f] = max(j in A[i]) (X[j, f] - X[i, f]) }}",
        {"X": (NODES, F)},
        lambda X: into(ROW, X[COL] - X[ROW], "amax"),
    ),
    "minimum of what is rounded often": (
        f"op f({SQUARE}, b: [F]) -> (Y: [M, F]) {{"
        "Y[i, f] = 2 * min(j in A[i]) tanh(A[i, j] * X[j, f] + b[f] * X[i, f]) }",
        {"A": (EDGES,), "X": (NODES, F), "b": (F,)},
        lambda A, X, b: 2 * into(ROW, (A[:, None] * X[COL] + b * X[ROW]).tanh(), "amin"),
    ),
    "every function": (
        "op f(X: [M, F], s: []) -> (Y: [M, F]) { Y[i, f] = elu(X[i, f]) * sigmoid(X[i, f])"
        " - log(abs(X[i, f])) / exp(-s[]) + relu(X[i, 0]) + leaky_relu(X[i, f], 2)"
        " + (if X[i, f] > 0.5 then s[] else minimum(X[i, f], s[])) }",
        {"X": (NODES, F), "s": ()},
        lambda X, s: (
            functional.elu(X) * X.sigmoid()
            - X.abs().log() / (-s).exp()
            + X[:, :1].relu()
            + functional.leaky_relu(X, 2)
            + torch.where(X > 0.5, s, torch.minimum(X, s))
        ),
    ),
    "clamps before a root": (
        f"op f({SQUARE}) -> (Y: [M, F]) {{ t[i, f] = relu(X[i, f]) Y[i, f] = sqrt(t[i, f])"
        " + sqrt(relu(-X[i, f])) + sqrt(maximum(sum(j in A[i]) X[j, f], 0)) }",
        {"X": (NODES, F)},
        lambda X: X.relu().sqrt() + (-X).relu().sqrt() + into(ROW, X[COL]).relu().sqrt(),
    ),
    "two outputs, one read again": (
        "op f(A: [M, sparse N], E: [A, H?], unused: [M]) -> (P: [A, H?], Y: [N, H?]) {"
        "P[i, j in A[i], h] = exp(E[i, j, h]) / sum(k in A[i]) exp(E[i, k, h]) "
        "Y[j, h] = sum(i in A'[j]) P[i, j, h] * E[i, j, h] }",
        {"E": (EDGES,), "unused": (NODES,)},
        lambda E, unused: (softmax(E), into(COL, softmax(E) * E)),
    ),
    "values that the gradient does not read": (
        "op f(A: [M, sparse N]) -> (Y: [M]) { Y[i] = sum(j in A[i] if j != 2) 3 * A[i, j] }",
        {"A": (EDGES,)},
        lambda A: into(ROW, 3 * A * (COL != 2)),
    ),
    "two hops, and starts": (
        f"op f({SQUARE}) -> (Y: [M, F]) {{"
        "t[i, f] = sum(j in A[i], k in A[j] from X[i, f]) X[k, f] "
        "Y[i, f] = max(j in A[i] from t[i, f]) t[j, f] }",
        {"X": (NODES, F)},
        lambda X: (t := X + into(ROW, into(ROW, X[COL])[COL])).scatter_reduce(
            0, ROW[:, None].expand(-1, F), t[COL], "amax"
        ),
    ),
    "rows read as columns": (
        "op f(A: [M, sparse N], X: [N, F]) -> (Y: [M, F]) {"
        "Y[i, f] = sum(j in A[i]) X[i, f] * X[j, f] }",
        {"X": (NODES, F)},
        lambda X: into(ROW, X[ROW] * X[COL]),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_gradients_are_torchs(graph, define, case):
    text, shapes, reference = CASES[case]
    operands = {name: draw(*shape) for name, shape in shapes.items()}
    ours = sptune.run(define(text), graph if "sparse" in text else None, **operands)
    compare(ours, reference(**operands), operands)


def test_parameters_and_only_some_gradients(graph):
    source, a = draw(NODES, 2, F), draw(2, F)
    operands = {"a": a, "target": draw(NODES, 2, F, seed=1).detach(), "source": source}
    scores = (a * functional.leaky_relu(source[COL] + operands["target"][ROW], 0.1)).sum(-1)
    ours = sptune.run(EXAMPLES / "gatv2.sp", graph, negative_slope=0.1, **operands)
    compare(ours, scores, operands)


def test_built_in_operators_and_index_operands(graph):
    operands = {"X": draw(NODES, F), "W": draw(3, F, 4)}
    messages = torch.einsum("ef,efo->eo", operands["X"][COL], operands["W"][TYPE])
    ours = sptune.run("rgcn", graph, type=TYPE, grouped=False, **operands)
    compare(ours, into(ROW, messages), operands)

    q, k, v = (draw(NODES, 2, F, seed=seed) for seed in range(3))
    weights = softmax((q[ROW] * k[COL]).sum(-1) / F**0.5)
    operands = {"Q": q, "K": k, "V": v}
    ours = sptune.run("attention", graph, **operands)
    compare(ours, into(ROW, weights[..., None] * v[COL]), operands)


def test_three_levels():
    third, values = COL.flip(0), draw(EDGES).detach()
    tensor = sptune.Graph.from_coordinates([NODES] * 3, [ROW, COL, third], weight=values)
    operands = {"B": draw(NODES, F), "C": draw(NODES, F, seed=1).detach()}
    points = values[:, None] * operands["B"][COL] * operands["C"][third]
    compare(sptune.run(EXAMPLES / "mttkrp.sp", tensor, **operands), into(ROW, points), operands)


def test_numpy_and_an_edited_file(graph, define):
    x = draw(NODES, F).detach()
    for reduce in ("sum", "mean"):
        op = define(f"op f({SQUARE}) -> (Y: [M, F]) {{ Y[i, f] = {reduce}(j in A[i]) X[j, f] }}")
        y = sptune.run(op, graph, X=x.numpy())
        np.testing.assert_allclose(y, into(ROW, x[COL], reduce).numpy())


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32])
@pytest.mark.parametrize("point", ["X[j, f] + b[f]", "exp(X[j, f] * X[i, f]) * X[j, f] + b[f]"])
def test_rounding_loses_no_winner(graph, define, dtype, point):
    op = define(f"op f({SQUARE}, b: [F]) -> (Y: [M, F]) {{ Y[i, f] = max(j in A[i]) ({point}) }}")
    b = draw(37).to(dtype)
    y = sptune.run(op, graph, X=draw(NODES, 37).detach().to(dtype), b=b)
    assert_close(torch.autograd.grad(y.sum(), b)[0], torch.full_like(b, len(ROW.unique())))


def test_ties_share_and_nan_wins():
    graph = sptune.Graph.from_edge_index([[0, 1, 2, 3], [0, 0, 1, 1]], num_nodes=4)
    x = torch.tensor([2.0, 2.0, 1.0, torch.nan], requires_grad=True)
    sptune.run("spmm", graph, X=x, reduce="max").sum().backward()
    assert x.grad.tolist() == [0.5, 0.5, 0, 1]


def test_a_keyword_of_no_use(graph):
    with pytest.raises(TypeError, match="mask is no parameter of spmm, so it must be an array"):
        sptune.run("spmm", graph, X=np.ones(NODES), mask=graph)


def test_tuning_finds_both_passes(graph, define, monkeypatch):
    text, _, reference = CASES["minimum of what is rounded often"]
    operands = {"A": draw(EDGES), "X": draw(NODES, F), "b": draw(F)}
    with sptune.tuning(trials=4):
        sptune.run(define(text), graph, **operands).sum().backward()
    monkeypatch.setenv("SPTUNE_REQUIRE", "tuned")
    compare(sptune.run(define(text), graph, **operands), reference(**operands), operands)


def test_inside_torch_compile(graph, define):
    text, _, reference = CASES["nested reductions"]
    op, x = define(text), draw(NODES, F)
    compiled = torch.compile(lambda x: sptune.run(op, graph, X=2 * x).exp(), backend="eager")
    compare(compiled(x), reference(2 * x).exp(), {"X": x})


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("Y[i] = prod(j in A[i]) X[j, 0]", "mine.sp:2:1: 'prod' has no gradient"),
        ("Y[i] = X[minimum(i + 1, M - 1), 0]", r"2:1: there is no gradient through X\[minimum"),
        (
            "s[j, i in A'[j]] = X[i, 0] * X[j, 0] Y[j] = sum(i in A'[j]) s[j, i]",
            "mine.sp: the language cannot express this gradient: no variable walks",
        ),
        ("dX[i] = X[i, 0] Y[i] = sum(j in A[i]) dX[j]", "the gradient of X is called dX"),
    ],
)
def test_what_has_no_gradient(graph, define, statement, message):
    op = define(f"op f({SQUARE}) -> (Y: [M]) {{\n{statement} }}")
    assert sptune.run(op, graph, X=draw(NODES, F).detach()).shape == (NODES,)
    with pytest.raises(ValueError, match=message):
        sptune.run(op, graph, X=draw(NODES, F))


def test_no_second_derivative(graph):
    x = draw(NODES, F)
    with pytest.raises(NotImplementedError, match="second derivative"):
        torch.autograd.grad(sptune.run("spmm", graph, X=x).sum(), x, create_graph=True)


@pytest.mark.parametrize(
    ("call", "meant"),
    [
        (lambda g, x: sptune.run("spmm", g, X=x, reduse="max"), "reduce"),
        (lambda g, x: sptune.run("spmm", g, x=x), "X"),
        (lambda g, x: sptune.run("spmm", g, X=x, reduce="maxx"), "max"),
        (lambda g, x: sptune.plan("spmm", g, thread=1), "threads"),
        (lambda g, x: sptune.plan("spmm", g, reduse="max"), "reduce"),
        (lambda g, x: sptune.plan("spmm", g, gradient="x"), "X"),
        (lambda g, x: sptune.tune("spmm", g, second=0.5), "seconds"),
        (lambda g, x: sptune.tuning(trails=3), "trials"),
        (lambda g, x: sptune.spmm(g, x, value=None), "values"),
        (lambda g, x: sptune.Graph("gen:mesh", undirect=True), "undirected"),
        (lambda g, x: sptune.Graph.from_edge_index(x, num_node=3), "num_nodes"),
    ],
)
def test_a_mistyped_keyword_gets_a_suggestion(graph, call, meant):
    with pytest.raises((TypeError, ValueError), match=f"did you mean '{meant}'"):
        call(graph, np.ones((NODES, F)))
