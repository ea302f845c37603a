"""Every operator, compiled with its default schedule, against PyTorch, NumPy or SciPy in f64."""

import itertools
import math
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
import torch
import torch.nn.functional as F

import sptune

EXAMPLES = Path(__file__).parents[2] / "examples"
TOLERANCE = {torch.float64: 1e-11, torch.float32: 3e-5, torch.float16: 2e-3, torch.bfloat16: 2e-2}
REDUCERS = ["sum", "mean", "max", "min"]
M, N, E = 23, 17, 150

in_every_type = pytest.mark.parametrize("dtype", list(TOLERANCE), ids=str)


@pytest.fixture(autouse=True)
def seeded_with_an_empty_log(tmp_path, monkeypatch):
    torch.manual_seed(0)
    monkeypatch.setenv("SPTUNE_DB", str(tmp_path / "log.db"))
    monkeypatch.delenv("SPTUNE_REQUIRE", raising=False)


@pytest.fixture(params=[torch.float32, torch.float64], ids=str)
def dtype(request):
    return request.param


def reals(*shape, dtype=torch.float64):
    """In f64, but exact in `dtype`."""
    return torch.randn(shape, dtype=torch.float64).to(dtype).double()


class Entries:
    """Random entries in no order, with duplicates, a hub, and empty first and last rows."""

    def __init__(self, shape=(M, N), count=E):
        self.shape = shape
        self.at = [torch.randint(extent, (count,)) for extent in shape]
        self.at[0] = torch.randint(1, shape[0] - 1, (count,))
        self.at[0][::3] = shape[0] // 2
        for axis in self.at:
            axis[-5:] = axis[:5]
        self.row, self.col = self.at[-2:]

    def graph(self, values=None):
        return sptune.Graph.from_coordinates(self.shape, self.at, values)

    def dense(self, values):
        zeros = torch.zeros(self.shape + values.shape[1:], dtype=values.dtype)
        return zeros.index_put(tuple(self.at), values, accumulate=True)


@pytest.fixture
def a():
    return Entries()


def reduce_rows(messages, row, rows, reduce="sum"):
    index = row.view(-1, *[1] * (messages.ndim - 1)).expand_as(messages)
    zeros = messages.new_zeros(rows, *messages.shape[1:])
    name = {"max": "amax", "min": "amin"}.get(reduce, reduce)
    return zeros.scatter_reduce(0, index, messages, name, include_self=False)


def softmax_rows(scores, row):
    weights = torch.empty_like(scores)
    for i in row.unique():
        weights[row == i] = scores[row == i].softmax(0)
    return weights


def run(op, graph=None, /, dtype=torch.float64, **keywords):
    """Calls a new plan on outputs that are full of NaN."""
    for name, value in keywords.items():
        if torch.is_tensor(value) and value.dtype == torch.float64:
            keywords[name] = value.to(dtype)
    plan = sptune.plan(op, graph, dtype=dtype, **keywords)
    outputs = tuple(torch.full(shape, math.nan, dtype=dtype) for shape in plan.outputs.values())
    plan(**{name: keywords[name] for name in plan.inputs}, out=outputs)
    return outputs[0] if len(outputs) == 1 else outputs


def check(result, expected):
    expected = torch.as_tensor(expected, dtype=torch.float64)
    tolerance = TOLERANCE[result.dtype]
    torch.testing.assert_close(
        result.double(), expected, rtol=tolerance, atol=tolerance, equal_nan=True
    )


def edges(*pairs, nodes):
    return sptune.Graph.from_edge_index(np.array(pairs, dtype=np.int64).reshape(-1, 2).T, nodes)


def vector(*elements):
    return torch.tensor(elements, dtype=torch.float64)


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
@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_rgcn(a, dtype, op, grouped, weighted):
    x, w, types = reals(N, 6), reals(4, 6, 11), torch.randint(3, (E,))
    norm = reals(E) if weighted else None
    messages = torch.einsum("ef,efo->eo", x[a.col], w[types])
    expected = reduce_rows(messages * norm[:, None] if weighted else messages, a.row, M)
    cube = sptune.Graph.from_coordinates((4, M, N), [types, a.row, a.col], norm)
    check(run(op, cube, dtype, X=x, W=w, grouped=grouped), expected)
    check(run(op, a.graph(norm), dtype, type=types, X=x, W=w, grouped=grouped), expected)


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


# The rules.


def test_an_edge_sends_from_its_source_to_its_target():
    check(run("spmm", edges((0, 1), nodes=2), X=vector(1, 0)), [0, 1])


def test_max_sees_stored_entries_only():
    check(run("spmm", edges((0, 1), nodes=2), X=vector(-3, 5), reduce="max"), [0, -3])


def test_a_stored_zero_counts():
    graph = sptune.Graph.from_coordinates((1, 3), [[0, 0], [0, 1]], vector(0, -4))
    check(run("csr_reduce", graph, reduce="max"), [0])
    check(run("csr_reduce", graph, reduce="mean"), [-2])


@pytest.mark.parametrize(("reduce", "expected"), [("sum", 10), ("mean", 2), ("max", 2)])
def test_duplicates_stay_separate(reduce, expected):
    check(run("spmm", edges(*[(0, 1)] * 5, nodes=2), X=vector(2, 7), reduce=reduce), [0, expected])


@pytest.mark.parametrize("nodes", [0, 3])
def test_no_entries_and_no_rows(nodes):
    graph, x = edges(nodes=nodes), reals(nodes, 4)
    for reduce in REDUCERS:
        check(run("spmm", graph, X=x, reduce=reduce), torch.zeros(nodes, 4))
    check(run("attention", graph, Q=x, K=x, V=x), torch.zeros(nodes, 4))
    check(run("hyper_gnn", graph, X=x), torch.zeros(nodes, 4))
    check(run("sddmm", graph, U=x, V=x), torch.zeros(0))
    check(run("edge_softmax", graph, E=reals(0)), torch.zeros(0))
    nowhere = torch.zeros(1, 0, dtype=torch.int64)
    check(run("scatter_nd", data=x, indices=nowhere, updates=reals(0, 4)), x)


@pytest.mark.parametrize("reduce", REDUCERS)
def test_nan_and_inf_reach_only_what_depends_on_them(a, dtype, reduce):
    x = reals(N, 19)
    x[0, ::2], x[1, 1::3], x[2, 5] = math.nan, math.inf, -math.inf
    check(
        run("spmm", a.graph(), dtype, X=x, reduce=reduce), reduce_rows(x[a.col], a.row, M, reduce)
    )


def test_nan_spoils_one_row_of_a_softmax(a, dtype):
    scores = reals(E)
    scores[0] = math.nan
    check(run("edge_softmax", a.graph(), dtype, E=scores), softmax_rows(scores, a.row))


def test_softmax_of_minus_infinity(dtype):
    graph = edges((0, 0), (1, 0), (0, 1), (1, 1), nodes=2)
    first = 1 / (1 + math.exp(-2))
    check(
        run("edge_softmax", graph, dtype, E=vector(1, -1, -math.inf, 50)), [first, 1 - first, 0, 1]
    )


def test_scatter_wraps_or_refuses():
    operands = {"data": vector(0, 0, 0), "updates": vector(7)}
    check(run("scatter_nd", indices=[[-1]], **operands), [0, 0, 7])
    with pytest.raises(ValueError, match=r"has 3 for axis 0, which is outside \[-3, 3\)"):
        run("scatter_nd", indices=[[3]], **operands)


def test_edge_types_are_checked(a):
    with pytest.raises(ValueError, match=r"element 0 of type is 2, which is outside \[0, 2\)"):
        run("rgcn", a.graph(), type=torch.full((E,), 2), X=reals(N, 3), W=reals(2, 3, 3))


def test_offsets_do_not_wrap(tmp_path):
    column = 2**23
    x = np.memmap(tmp_path / "sparse_file", np.float32, "w+", shape=(column + 1, 256))
    x[column] = np.arange(256)
    graph = sptune.Graph.from_coordinates((1, column + 1), [[0], [column]])
    np.testing.assert_array_equal(sptune.plan("spmm", graph, F=256)(X=x), x[column:])


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16], ids=str)
def test_narrow_types_add_up_in_f32(dtype):
    y = run("spmm", edges(*[(0, 0)] * 4096, nodes=1), dtype, X=vector(1))
    assert y.item() == 4096


def test_operands_may_have_any_strides(a):
    u, v = reals(9, M).T, reals(N, 18)[:, ::2]
    check(run("sddmm", a.graph(), U=u, V=v), (u[a.row] * v[a.col]).sum(1))
    x = reals(1, 9).expand(N, 9)
    check(run("spmm", a.graph(), X=x), reduce_rows(x[a.col], a.row, M))


def test_weights_of_another_type_are_converted_or_refused(a):
    x, w = reals(N, 4), torch.randn(E)
    check(run("spmm", a.graph(w), X=x), a.dense(w.double()) @ x)
    with pytest.raises((TypeError, ValueError), match=r"f32.*f64|f64.*f32"):
        run("spmm", a.graph(), A=w, X=x)


def test_an_output_must_not_overlap_an_input():
    x = reals(2, 4)
    with pytest.raises(ValueError, match="overlap"):
        sptune.plan("spmm", edges((0, 1), nodes=2), X=x)(X=x, out=x)


def test_a_plan_gives_the_same_bits_each_time():
    graph = sptune.Graph("gen:social,nodes=5000")
    operands = {name: torch.randn(5000, 16) for name in "QKV"}
    plan = sptune.plan("attention", graph, threads=2, **operands)
    assert torch.equal(plan(**operands), plan(**operands))
