"""What holds for every operator: direction, duplicates, empty rows, NaN, types and strides."""

import math

import numpy as np
import pytest
import torch
from operator_checks import (
    REDUCERS,
    E,
    M,
    N,
    check,
    reals,
    reduce_rows,
    run,
    softmax_rows,
)

import sptune


def edges(*pairs, nodes):
    return sptune.Graph.from_edge_index(np.array(pairs, dtype=np.int64).reshape(-1, 2).T, nodes)


def vector(*elements):
    return torch.tensor(elements, dtype=torch.float64)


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
