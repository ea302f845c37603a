"""Every operator, compiled with its default schedule, against PyTorch, NumPy or SciPy in f64."""

import itertools
import math
from pathlib import Path

import pytest
import scipy.sparse
import torch
import torch.nn.functional as F
from operator_checks import (
    REDUCERS,
    E,
    Entries,
    M,
    N,
    check,
    in_every_type,
    reals,
    reduce_rows,
    run,
    softmax_rows,
)

import sptune

EXAMPLES = Path(__file__).parents[2] / "examples"


# On graphs.


@pytest.mark.parametrize("reduce", REDUCERS)
@pytest.mark.parametrize("values", ["none", "fixed", "call"])
def test_spmm(a, dtype, reduce, values):
    x, w = reals(N, 19), torch.ones(E) if values == "none" else reals(E)
    graph = a.graph(w if values == "fixed" else None)
    given = {"A": w} if values == "call" else {}
    y = run("spmm", graph, dtype, X=x, reduce=reduce, **given)
    check(y, reduce_rows(w[:, None] * x[a.col], a.row, M, reduce))


@in_every_type
@pytest.mark.parametrize("reduce", ["sum", "max"])
def test_spmm_with_a_weight_for_each_head(a, dtype, reduce):
    x, w = reals(N, 3, 9, dtype=dtype), reals(E, 3, dtype=dtype)
    y = run("spmm", a.graph(), dtype, A=w, X=x, reduce=reduce)
    check(y, reduce_rows(w[..., None] * x[a.col], a.row, M, reduce))


def test_spmm_shares_fixed_weights_between_heads(a, dtype):
    x, w = reals(N, 3, 9), reals(E)
    check(run("spmm", a.graph(w), dtype, X=x), torch.einsum("ij,jhf->ihf", a.dense(w), x))


@pytest.mark.parametrize("layout", ["coo", "csr"])
def test_spmv_with_alpha_and_beta(a, dtype, layout):
    matrix = scipy.sparse.coo_array((reals(E).numpy(), (a.row, a.col)), (M, N)).asformat(layout)
    x, y0 = reals(N), reals(M)
    y = run("spmm", matrix, dtype, X=x, Y0=y0, alpha=2.5, beta=-0.5)
    check(y, 2.5 * (matrix @ x.numpy()) - 0.5 * y0.numpy())


def test_batch_spmm(a, dtype):
    x, w = reals(3, N, 10), reals(E)
    check(run("batch_spmm", a.graph(w), dtype, X=x), a.dense(w) @ x)


def test_spmm_dense_iter_skips_misses(a, dtype):
    x, w = reals(N, 10), reals(E)
    x[3] = math.inf
    w[a.col == 3] = 1
    y = run("spmm_dense_iter", a.graph(w), dtype, X=x)
    check(y, reduce_rows(w[:, None] * x[a.col], a.row, M))


@pytest.mark.parametrize("op", ["bsr_spmm", "ell_spmm"])
def test_blocks(a, dtype, op):
    x, blocks = reals(N, 3, 10), reals(E, 2, 3)
    expected = torch.einsum("ijrc,jcf->irf", a.dense(blocks), x)
    check(run(op, a.graph(blocks), dtype, X=x), expected)
    check(run(op, a.graph(), dtype, A=blocks, X=x), expected)


def test_plain_ell(dtype):
    columns, w, x = torch.randint(N, (M, 4)), reals(M, 4), reals(N, 10)
    rows = torch.arange(M).repeat_interleave(4)
    graph = sptune.Graph.from_coordinates((M, N), [rows, columns.flatten()], w.flatten())
    check(run("ell_spmm", graph, dtype, X=x), (w[..., None] * x[columns]).sum(1))


@in_every_type
@pytest.mark.parametrize("heads", [(), (3,)])
def test_sddmm(a, dtype, heads):
    u, v = reals(M, *heads, 21, dtype=dtype), reals(N, *heads, 21, dtype=dtype)
    check(run("sddmm", a.graph(), dtype, U=u, V=v), (u[a.row] * v[a.col]).sum(-1))


@pytest.mark.parametrize("heads", [(), (8,)])
def test_edge_softmax(a, dtype, heads):
    scores = 1000 + 4 * reals(E, *heads)
    scores = scores.to(dtype).double()
    check(run("edge_softmax", a.graph(), dtype, E=scores), softmax_rows(scores, a.row))


def attend(a, scores, values, mask):
    return reduce_rows((softmax_rows(scores, a.row) * mask)[..., None] * values[a.col], a.row, M)


def dropout_keywords(dropout, heads):
    return {"dropout": True, "mask": 2.0 * (reals(E, *heads) > 0).double()} if dropout else {}


@in_every_type
@pytest.mark.parametrize(("heads", "dropout"), [((), False), ((3,), True)])
def test_attention(a, dtype, heads, dropout):
    q, k, v = (reals(rows, *heads, 12, dtype=dtype) for rows in (M, N, N))
    more = dropout_keywords(dropout, heads)
    scores = (q[a.row] * k[a.col]).sum(-1) / math.sqrt(12)
    y = run("attention", a.graph(), dtype, Q=q, K=k, V=v, **more)
    check(y, attend(a, scores, v, more.get("mask", 1)))


@pytest.mark.parametrize(("heads", "dropout", "slope"), [((), True, 0.0), ((4,), False, 0.2)])
def test_gat(a, dtype, heads, dropout, slope):
    x, source, target = reals(N, *heads, 12), reals(N, *heads), reals(M, *heads)
    more = dropout_keywords(dropout, heads) | {"source_score": source, "target_score": target}
    scores = F.leaky_relu(source[a.col] + target[a.row], slope)
    y = run("gat", a.graph(), dtype, X=x, negative_slope=slope, **more)
    check(y, attend(a, scores, x, more.get("mask", 1)))


@pytest.mark.parametrize("reduce", REDUCERS)
def test_csr_reduce(a, dtype, reduce):
    w = reals(E)
    check(run("csr_reduce", a.graph(w), dtype, reduce=reduce), reduce_rows(w, a.row, M, reduce))


def test_csr_scale(a, dtype):
    w = reals(E)
    check(run("csr_scale", a.graph(w), dtype, alpha=-3), -3 * w)
    check(run("csr_scale", a.graph(), dtype, A=w, alpha=0.5), w / 2)


def test_csr2bsr(a, dtype):
    w = reals(E)
    padded = scipy.sparse.coo_array((w.numpy(), (a.row, a.col)), (24, 18))
    expected = padded.tobsr((2, 3)).sorted_indices()
    check(run("csr2bsr", a.graph(w), dtype, R=2, C=3), expected.data)


def test_csr2bsr_into_given_blocks(a, dtype):
    w, blocks = reals(E), Entries((12, 6), 20)
    tiles = F.pad(a.dense(w), (0, 1, 0, 1)).view(12, 2, 6, 3)
    b = run("csr2bsr", a.graph(), dtype, A=w, blocks=blocks.graph(), R=2, C=3)
    check(b, tiles[blocks.row, :, blocks.col])


def test_hyper_gnn_staged_and_nested(a, dtype, tmp_path):
    nested = tmp_path / "nested.sp"
    nested.write_text("""op nested(H: [M, sparse K], X: [M, F]) -> (Y: [M, F]) {
      Y[i, f] = sum(k in H[i]) sum(j in H'[k]) X[j, f]
    }""")
    x, h = reals(M, 10) / 8, a.dense(torch.ones(E, dtype=torch.float64))
    for op in ("hyper_gnn", nested):
        check(run(op, a.graph(), dtype, X=x), h @ h.T @ x)


@pytest.mark.parametrize("op", ["rgcn", "rgcn_hetero"])
@pytest.mark.parametrize("form", [{}, {"grouped": False}, {"project": True}], ids=str)
@pytest.mark.parametrize("weighted", [False, True])
def test_rgcn(a, dtype, op, form, weighted):
    x, w, types = reals(N, 6), reals(4, 6, 11), torch.randint(3, (E,))
    norm = reals(E) if weighted else None
    messages = torch.einsum("ef,efo->eo", x[a.col], w[types])
    expected = reduce_rows(messages * norm[:, None] if weighted else messages, a.row, M)
    cube = sptune.Graph.from_coordinates((4, M, N), [types, a.row, a.col], norm)
    check(run(op, cube, dtype, X=x, W=w, **form), expected)
    check(run(op, a.graph(norm), dtype, type=types, X=x, W=w, **form), expected)


# On ragged and higher-order tensors.


def random_offsets(runs, longest):
    return F.pad(torch.randint(longest + 1, (int(runs),)).cumsum(0), (1, 0))


def reduce_runs(x, offsets, reduce="sum"):
    runs = len(offsets) - 1
    return reduce_rows(x, torch.arange(runs).repeat_interleave(offsets.diff()), runs, reduce)


@pytest.mark.parametrize("reduce", REDUCERS)
@pytest.mark.parametrize("features", [(), (11,)])
def test_segment_reduce(dtype, reduce, features):
    offsets = torch.tensor([0, 0, 1, 40, 40, 43, 60, 60])
    x = reals(60, *features)
    y = run("segment_reduce", None, dtype, offsets=offsets, X=x, reduce=reduce)
    check(y, reduce_runs(x, offsets, reduce))


def test_tensor_sum(dtype):
    t, w = Entries((9, 5, 7)), reals(E)
    check(run("tensor_sum", t.graph(w), dtype), t.dense(w).sum((1, 2)))


def test_masked_tensor_sum(dtype):
    t, mask, w = Entries((9, 5, 7)), Entries((9, 5, 7), 100), reals(E)
    y = run("masked_tensor_sum", t.graph(w), dtype, mask=mask.graph())
    check(y, reduce_rows(t.dense(w)[tuple(mask.at)], mask.at[0], 9))


@pytest.mark.parametrize("levels", [1, 2])
def test_ragged_sum(dtype, levels):
    first = random_offsets(7, 3)
    second = random_offsets(first[-1], 4)
    third = random_offsets(second[-1], 20)
    t = reals(int(third[-1]))
    offsets = {"T.offsets1": first, "T.offsets2": second, "T.offsets3": third}
    sums = reduce_runs(t, third)
    y = run("ragged_sum", None, dtype, T=t, levels=levels, **offsets)
    check(y, sums if levels == 1 else reduce_runs(sums, second))


@pytest.mark.parametrize("mode", ["update", "add", "mul", "min", "max"])
@pytest.mark.parametrize("rest", [(), (2, 5)])
def test_scatter_nd(dtype, mode, rest):
    data, updates = reals(4, 5, *rest), reals(3, 7, *rest)
    indices = torch.stack([torch.randint(-n, n, (3, 7)) for n in (4, 5)])
    combine = {"add": torch.add, "mul": torch.mul, "min": torch.minimum, "max": torch.maximum}
    expected = data.clone()
    for u in itertools.product(range(3), range(7)):
        at = (indices[0][u], indices[1][u])
        expected[at] = combine[mode](expected[at], updates[u]) if mode in combine else updates[u]
    y = run("scatter_nd", None, dtype, data=data, indices=indices, updates=updates, mode=mode)
    check(y, expected)


# Dense.


@in_every_type
@pytest.mark.parametrize(("flip_a", "flip_b"), list(itertools.product([False, True], repeat=2)))
def test_gemm(dtype, flip_a, flip_b):
    left, right = reals(13, 9, dtype=dtype), reals(9, 21, dtype=dtype)
    operands = {"A": left.T if flip_a else left, "B": right.T if flip_b else right}
    c = run("gemm", None, dtype, transpose_a=flip_a, transpose_b=flip_b, **operands)
    check(c, left @ right)


@pytest.mark.parametrize(
    ("settings", "left_right_top_bottom"),
    [
        ({"pad": 2}, (2, 2, 2, 2)),
        ({"pad_h": 0, "pad_w": 3}, (3, 3, 0, 0)),
        ({"pad_left": 1, "pad_right": 2, "pad_top": 3, "pad_bottom": 0}, (1, 2, 3, 0)),
        ({"pad_left": -2}, (-2, 1, 1, 1)),
    ],
)
def test_zero_pad2d(dtype, settings, left_right_top_bottom):
    x = reals(2, 3, 5, 11)
    check(run("zero_pad2d", None, dtype, X=x, **settings), F.pad(x, left_right_top_bottom))


@pytest.mark.parametrize(
    ("settings", "options"),
    [
        ({}, {}),
        ({"pad": 1, "bias": True}, {"padding": 1}),
        ({"stride": 2, "pad": 2, "dilation": 2}, {"stride": 2, "padding": 2, "dilation": 2}),
        (
            {"groups": 2, "stride_w": 3, "pad_h": 1},
            {"groups": 2, "stride": (1, 3), "padding": (1, 0)},
        ),
    ],
)
def test_conv2d(dtype, settings, options):
    x, weight = reals(2, 4, 9, 13), reals(6, 4 // options.get("groups", 1), 3, 2)
    bias = {"B": reals(6)} if settings.get("bias") else {}
    y = run("conv2d", None, dtype, X=x, weight=weight, **settings, **bias)
    check(y, F.conv2d(x, weight, bias.get("B"), **options))


def test_cross_entropy(dtype):
    x, target = 100 * reals(7, 19), reals(7, 19).softmax(1)
    check(run("cross_entropy", None, dtype, X=x, target=target), F.cross_entropy(x, target))


def test_lltm(dtype):
    shapes = {"x": (5, 3), "h": (5, 10), "c": (5, 10), "W": (30, 13), "bias": (30,)}
    shapes |= {"W_out": (4, 10), "bias_out": (4,)}
    given = {name: reals(*shape) for name, shape in shapes.items()}
    target = F.one_hot(torch.randint(4, (5,)), 4).double()

    gates = F.linear(torch.cat([given["h"], given["x"]], 1), given["W"], given["bias"]).chunk(3, 1)
    c = given["c"] + F.elu(gates[2]) * gates[0].sigmoid()
    h = c.tanh() * gates[1].sigmoid()
    logits = F.linear(h, given["W_out"], given["bias_out"])
    expected = (F.cross_entropy(logits, target), logits, h, c)

    results = run("lltm", None, dtype, target=target, **given)
    for result, wanted in zip(results, expected, strict=True):
        check(result, wanted)


# The examples.


def test_gatv2(a, dtype):
    source, target, vectors = reals(N, 2, 9), reals(M, 2, 9), reals(2, 9)
    e = run(EXAMPLES / "gatv2.sp", a.graph(), dtype, source=source, target=target, a=vectors)
    check(e, (vectors * F.leaky_relu(source[a.col] + target[a.row], 0.2)).sum(-1))


def test_mttkrp(dtype):
    t, w, b, c = Entries((9, 5, 7)), reals(E), reals(5, 10), reals(7, 10)
    y = run(EXAMPLES / "mttkrp.sp", t.graph(w), dtype, B=b, C=c)
    check(y, torch.einsum("ijk,jf,kf->if", t.dense(w), b, c))
