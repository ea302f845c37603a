import pickle

import numpy as np
import pytest
import scipy.sparse as sp
import torch

import sptune

pytestmark = pytest.mark.filterwarnings("ignore:Sparse (CS|invariant)")

ONE_EDGE = np.array([[0, 0], [1, 0]], dtype=np.float32)


@pytest.mark.parametrize(
    "make",
    [
        lambda: sptune.Graph.from_edge_index([[0], [1]]),
        lambda: sptune.Graph.from_edge_index(torch.tensor([[0], [1]]), num_nodes=2),
        lambda: sptune.Graph(sp.csr_array(ONE_EDGE)),
        lambda: sptune.Graph(sp.csc_matrix(ONE_EDGE.astype(bool))),
        lambda: sptune.Graph(torch.tensor(ONE_EDGE).to_sparse_coo()),
        lambda: sptune.Graph(torch.tensor(ONE_EDGE).to_sparse_csr()),
        lambda: sptune.Graph(torch.tensor(ONE_EDGE).to_sparse_csc()),
    ],
)
def test_an_edge_sends_from_its_source_to_its_target(make):
    y = sptune.plan("spmm", make(), F=1)(X=np.array([1, 0], dtype=np.float32))
    assert y.ravel().tolist() == [0, 1]


def test_reads_files_and_generates(tmp_path):
    sp.save_npz(tmp_path / "a.npz", sp.csr_array(ONE_EDGE))
    graph = sptune.Graph(tmp_path / "a.npz")
    assert graph.structure_hash() == sptune.Graph.from_edge_index([[0], [1]]).structure_hash()
    assert sptune.Graph("gen:uniform,nodes=50").shape == (50, 50)


def test_reads_an_edge_list_with_options(tmp_path):
    path = tmp_path / "edges.csv"
    path.write_text("source,target,years\nZoë,Al,3\n", encoding="utf-8")
    with pytest.raises(ValueError, match=r"line 2: .* --relabel"):
        sptune.Graph(path)
    with pytest.warns(UserWarning, match="left out: 'years'"):
        assert sptune.Graph(path, relabel=True).values() is None
    graph = sptune.Graph(
        path, relabel=True, columns=[1, 2, "years"], nodes=3, mapping=tmp_path / "ids.csv"
    )
    assert (graph.shape, graph.values().tolist()) == ((3, 3), [3])
    assert [axis.tolist() for axis in graph.coordinates()] == [[0], [1]]
    assert pickle.loads(pickle.dumps(graph)).node_names == ["Al", "Zoë"]
    assert (tmp_path / "ids.csv").read_text(encoding="utf-8") == "id,name\n0,Al\n1,Zoë\n"
    with pytest.raises(TypeError, match="keywords apply to a path"):
        sptune.Graph(sp.csr_array(ONE_EDGE), undirected=True)


def test_a_large_graph_is_made_undirected(tmp_path):
    edges = np.random.default_rng(0).integers(3000, size=(2, 150_000))
    np.save(tmp_path / "edges.npy", edges)
    rows, columns = sptune.Graph(tmp_path / "edges.npy", undirected=True).coordinates()
    lonely = ~np.isin(edges[1] * 3000 + edges[0], edges[0] * 3000 + edges[1])
    np.testing.assert_array_equal([columns, rows], np.hstack([edges, edges[::-1, lonely]]))


def test_keeps_duplicates_and_the_order_of_edges():
    rows, columns, weight = [2, 0, 2, 2], [1, 3, 0, 1], [1.0, 2.0, 3.0, 4.0]
    for graph in [
        sptune.Graph.from_edge_index([columns, rows], shape=(3, 4), weight=weight),
        sptune.Graph(sp.coo_array((weight, (rows, columns)))),
        sptune.Graph(torch.sparse_coo_tensor([rows, columns], weight)),
    ]:
        assert (graph.shape, graph.nnz) == ((3, 4), 4)
        assert [axis.tolist() for axis in graph.coordinates()] == [rows, columns]
        assert sptune.plan("csr_scale", graph, alpha=2)().tolist() == [2, 4, 6, 8]


def test_is_not_reached_by_changes_to_its_source():
    matrix = sp.csr_array(ONE_EDGE)
    graph = sptune.Graph(matrix)
    matrix.indices[:], matrix.data[:] = 99, 5
    assert (graph.coordinates()[1].tolist(), graph.values().tolist()) == ([0], [1])


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (
            ([[0], [5]], 3),
            ValueError,
            r"element 0 of edge_index\[1\] is 5, which is outside \[0, 3\)",
        ),
        (([[0, -1], [1, 1]],), ValueError, r"element 1 of edge_index\[0\] is -1"),
        (([[2**32], [0]], 3), ValueError, "is 4294967296, which"),
        ((np.array([[2**63], [0]], np.uint64), 3), ValueError, "has 9223372036854775808"),
        (([[0.5], [1]],), TypeError, "edge_index must hold integers, not float64"),
        (([[0, 1]] * 3,), ValueError, r"shape \[2, edges\], not \[3, 2\]"),
        (([[0], [1]], 2, [1, 2]), ValueError, r"weight has shape \[2\], but there are 1 entries"),
        (([[0], [1]], 2, [1j]), TypeError, "weight must hold real numbers, not complex128"),
        (([[0], [1]], 2, torch.ones(1, requires_grad=True)), ValueError, "requires a gradient"),
    ],
)
def test_refuses_bad_edges(arguments, error, message):
    with pytest.raises(error, match=message):
        sptune.Graph.from_edge_index(*arguments)


def test_refuses_what_is_no_sparse_matrix(tmp_path):
    for dense in [ONE_EDGE, torch.tensor(ONE_EDGE)]:
        with pytest.raises(TypeError, match=r"use Graph\.from_edge_index"):
            sptune.Graph(dense)
    with pytest.raises(ValueError, match=r"absent\.mtx"):
        sptune.Graph(tmp_path / "absent.mtx")
