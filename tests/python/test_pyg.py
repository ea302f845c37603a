"""The accelerated layers against PyG's own, on results and on every gradient."""

import copy
import pickle

import pytest
import torch
from torch.autograd import forward_ad
from torch_geometric import EdgeIndex, nn
from torch_geometric.utils import to_torch_coo_tensor, to_torch_csr_tensor

import sptune
from sptune._fixed import ContentCache, by_content
from sptune.pyg import _dense

pytestmark = pytest.mark.filterwarnings("ignore:.*[Ss]parse")

N, E = 12, 50

LAYERS = {
    "gcn": lambda: nn.GCNConv(5, 4),
    "gcn improved cached": lambda: nn.GCNConv(5, 4, improved=True, cached=True),
    "gcn raw": lambda: nn.GCNConv(5, 4, normalize=False, bias=False),
    "gcn without loops": lambda: nn.GCNConv(5, 4, add_self_loops=False),
    "sage": lambda: nn.SAGEConv(5, 4),
    "sage max": lambda: nn.SAGEConv(5, 4, "max", normalize=True, project=True),
    "gin": lambda: nn.GINConv(torch.nn.Linear(5, 4), eps=0.3, train_eps=True),
    "gat": lambda: nn.GATConv(5, 3, heads=2),
    "gat dropout": lambda: nn.GATConv((5, 5), 3, 2, concat=False, dropout=0.4, residual=True),
    "gat without loops": lambda: nn.GATConv(5, 3, add_self_loops=False, negative_slope=0.1),
    "transformer": lambda: nn.TransformerConv(5, 3, heads=2),
    "transformer beta": lambda: nn.TransformerConv(5, 3, 2, concat=False, beta=True, dropout=0.4),
}
BIPARTITE = [name for name in LAYERS if not name.startswith("gcn")]


@pytest.fixture(autouse=True)
def as_if_large(monkeypatch):
    monkeypatch.setattr(_dense, "FEWEST_ELEMENTS", 0)


@pytest.fixture
def edges():
    """Directed, with duplicates and loops; the last two nodes have no edges."""
    torch.manual_seed(0)
    index = torch.randint(N - 2, (2, E))
    index[:, -4:] = index[:, :4]
    index[:, 5:8] = torch.tensor([1, 1, 2])
    return index


def reals(*shape):
    return torch.randn(shape, dtype=torch.float64, requires_grad=True)


def outcome(layer, arguments):
    torch.manual_seed(1)
    out = layer(*arguments)
    flat = [
        one
        for argument in arguments
        for one in (argument if type(argument) is tuple else [argument])
    ]
    inputs = [one for one in flat if getattr(one, "requires_grad", False)]
    wanted = inputs + list(layer.parameters())
    return out, torch.autograd.grad(out, wanted, torch.randn_like(out), allow_unused=True)


def compare(layer, *arguments, ours=None, covered=True):
    layer = layer.double()
    for parameter in layer.parameters():
        torch.nn.init.normal_(parameter, std=0.5)
    fast = sptune.pyg.accelerate(copy.deepcopy(layer))
    for _ in range(2):
        torch.testing.assert_close(outcome(fast, ours or arguments), outcome(layer, arguments))
    sources = {finding.source for finding in sptune.pyg.explain(fast).findings}
    assert sources == ({"default"} if covered else {"PyG"})
    return fast


@pytest.mark.parametrize("name", LAYERS)
@pytest.mark.parametrize("fewest", [0, _dense.FEWEST_ELEMENTS])
def test_edge_index(edges, name, fewest, monkeypatch):
    monkeypatch.setattr(_dense, "FEWEST_ELEMENTS", fewest)
    compare(LAYERS[name](), reals(N, 5), edges)


@pytest.mark.parametrize("name", LAYERS)
def test_graph_and_edge_index_class(edges, name):
    x = reals(N, 5)
    compare(LAYERS[name](), x, edges, ours=(x, sptune.Graph.from_edge_index(edges, N)))
    compare(LAYERS[name](), x, edges, ours=(x, EdgeIndex(edges, sparse_size=(N, N))))


@pytest.mark.parametrize("name", LAYERS)
@pytest.mark.parametrize("convert", [to_torch_csr_tensor, to_torch_coo_tensor])
def test_weighted_adj_t(edges, name, convert):
    adj_t = convert(edges.flip(0), torch.rand(E, dtype=torch.float64), N)
    compare(LAYERS[name](), reals(N, 5), adj_t)


@pytest.mark.parametrize("name", BIPARTITE)
def test_bipartite(edges, name):
    edges[1] %= 6
    compare(LAYERS[name](), (reals(N, 5), reals(7, 5)), edges)


@pytest.mark.parametrize("name", ["sage", "gin", "gat", "gat dropout"])
def test_size_without_target_features(edges, name):
    edges[1] %= 6
    between = [None] if name.startswith("gat") else []
    compare(LAYERS[name](), (reals(N, 5), None), edges, *between, (N, 7))


@pytest.mark.parametrize("name", [name for name in LAYERS if name.startswith("gcn")])
def test_edge_weights(edges, name):
    x, weight = reals(N, 5), torch.rand(E, dtype=torch.float64)
    compare(LAYERS[name](), x, edges, weight)
    compare(
        LAYERS[name](), x, edges, weight, ours=(x, sptune.Graph.from_edge_index(edges, N, weight))
    )
    if "cached" not in name:
        compare(LAYERS[name](), x, edges, weight.requires_grad_())


@pytest.mark.parametrize("options", [{}, {"aggr": "add", "num_bases": 2}, {"root_weight": False}])
def test_rgcn(edges, options):
    compare(nn.RGCNConv(5, 4, 4, **options), reals(N, 5), edges, torch.randint(3, (E,)))


@pytest.mark.parametrize("aggr", ["max", "min"])
def test_ties_follow_pyg(edges, aggr):
    x = torch.randint(-1, 2, (N, 5)).double().requires_grad_()
    compare(nn.SAGEConv(5, 4, aggr), x, edges)
    compare(nn.SAGEConv(5, 4, aggr), x, to_torch_csr_tensor(edges.flip(0), size=N).double())


@pytest.mark.parametrize("name", ["gcn", "sage"])
def test_second_derivatives(edges, name):
    layer = sptune.pyg.accelerate(LAYERS[name]().double())
    assert torch.autograd.gradgradcheck(lambda x: layer(x, edges).square(), reals(N, 5))


def test_cached_keeps_the_first_graph_until_a_reset(edges):
    layer, x = nn.GCNConv(5, 4, cached=True), torch.randn(N, 5)
    fast = sptune.pyg.accelerate(layer)
    first = fast(x, edges)
    assert fast(x, edges[:, :9]).equal(first)
    state = copy.deepcopy(fast.state_dict())
    fast.reset_parameters()
    fast.load_state_dict(state)
    assert not fast(x, edges[:, :9]).allclose(first)


def test_a_write_through_numpy_is_noticed(edges):
    layer, x = nn.SAGEConv(5, 4), torch.randn(N, 5)
    fast = sptune.pyg.accelerate(copy.deepcopy(layer))
    before = fast(x, edges)
    edges.numpy()[0, 20] = N - 1
    torch.testing.assert_close(fast(x, edges), layer(x, edges))
    assert not fast(x, edges).allclose(before)


def test_what_is_not_covered_runs_pyg(edges):
    x = reals(N, 5)
    compare(nn.SAGEConv(5, 4, "std"), x, edges, covered=False)
    compare(nn.GCNConv(5, 4, flow="target_to_source"), x, edges, covered=False)
    compare(nn.GCNConv(5, 4), reals(2, N, 5), edges, covered=False)
    compare(nn.RGCNConv(5, 5, 2, num_blocks=5), x, edges, torch.randint(2, (E,)), covered=False)
    graph = sptune.Graph.from_edge_index(edges, N)
    attributes = reals(E, 2)
    fast = compare(
        nn.GATConv(5, 4, edge_dim=2),
        x,
        edges,
        attributes,
        ours=(x, graph, attributes),
        covered=False,
    )
    assert "it has edge features" in sptune.pyg.explain(fast)
    _, (_, weights) = sptune.pyg.GATConv(5, 4)(x.float(), edges, return_attention_weights=True)
    assert weights.shape[1] == 1


def test_hooks_are_called(edges):
    layer, calls = sptune.pyg.SAGEConv(5, 4), []
    layer.lin_r.register_forward_hook(lambda *_: calls.append("linear"))
    layer(torch.randn(N, 5), edges)
    layer.register_message_forward_hook(lambda *_: calls.append("message"))
    layer(torch.randn(N, 5), edges)
    assert calls == ["linear", "message", "linear"]


def test_hooks_on_every_module_are_called(edges):
    layer, called = sptune.pyg.GCNConv(5, 4), []
    with torch.nn.modules.module.register_module_forward_hook(lambda one, *_: called.append(one)):
        layer(torch.randn(N, 5), edges)
    assert called == [layer.lin, layer]


def test_a_model_keeps_its_parameters_and_can_be_copied(edges):
    model, x = nn.GraphSAGE(-1, 8, num_layers=2), torch.randn(N, 5)
    parameters, keys = list(model.parameters()), list(model.state_dict())
    assert "accelerate has not been called" in sptune.pyg.explain(model)
    assert sptune.pyg.accelerate(model) is model
    assert isinstance(model.convs[0], sptune.pyg.SAGEConv)
    assert list(map(id, model.parameters())) == list(map(id, parameters))
    assert list(model.state_dict()) == keys
    out = model(x, edges)
    assert pickle.loads(pickle.dumps(model))(x, edges).allclose(out)
    explanation = sptune.pyg.explain(model)
    assert copy.deepcopy(explanation).findings == explanation.findings
    assert torch.compile(model, backend="aot_eager")(x, edges).allclose(out)


def test_heterogeneous_model(edges):
    types = (["a", "b"], [("a", "to", "b"), ("b", "to", "a")])
    model = nn.to_hetero(nn.GraphSAGE(5, 4, num_layers=2), types)
    inputs = ({name: torch.randn(N, 5) for name in types[0]}, dict.fromkeys(types[1], edges))
    expected = model(*inputs)
    torch.testing.assert_close(sptune.pyg.accelerate(model)(*inputs), expected)
    assert "PyG" not in sptune.pyg.explain(model)


@pytest.mark.parametrize("name", ["gcn", "sage", "gat", "transformer"])
def test_autocast(edges, name):
    layer, x = LAYERS[name](), torch.randn(N, 5, requires_grad=True)
    expected = layer(x, edges)
    with torch.autocast("cpu", torch.bfloat16):
        out = sptune.pyg.accelerate(layer)(x, edges)
    out.sum().backward()
    torch.testing.assert_close(out.float(), expected, rtol=0.05, atol=0.05)


@pytest.mark.parametrize(
    "next_batch",
    [
        lambda edges: [torch.randint(N, (2, E))],
        lambda edges: [edges.random_(N)],
        lambda edges: [edges, torch.rand(E)],
    ],
    ids=["new edges", "refilled edges", "new weights"],
)
def test_past_batches_are_let_go(edges, next_batch):
    layer, kept = sptune.pyg.GCNConv(2, 2), len(by_content)
    for _ in range(3 * ContentCache.MOST_OF_ONE_OWNER):
        layer(torch.ones(N, 2), *next_batch(edges))
    assert len(by_content) <= kept + ContentCache.MOST_OF_ONE_OWNER + 1


def test_changed_weights_are_noticed(edges):
    layer, x, weight = nn.GCNConv(5, 4), torch.randn(N, 5), torch.rand(E)
    fast = sptune.pyg.accelerate(copy.deepcopy(layer))
    for given in (edges, sptune.Graph.from_edge_index(edges, N)):
        fast(x, given, weight)
        weight.numpy()[:9] *= 3
        torch.testing.assert_close(fast(x, given, weight), layer(x, edges, weight))


@pytest.mark.parametrize("dtype", [torch.float64, torch.bool])
def test_weights_of_another_type(edges, dtype):
    layer, inputs = LAYERS["gcn raw"](), (torch.randn(N, 5), edges, torch.rand(E).round().to(dtype))
    expected = layer(*inputs)
    torch.testing.assert_close(sptune.pyg.accelerate(layer)(*inputs), expected)


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_forward_mode_runs_pyg(edges):
    layer = nn.GINConv(torch.nn.Identity())
    with forward_ad.dual_level():
        x = forward_ad.make_dual(torch.randn(N, 5), torch.randn(N, 5))
        expected = forward_ad.unpack_dual(layer(x, edges))
        found = forward_ad.unpack_dual(sptune.pyg.accelerate(layer)(x, edges))
    torch.testing.assert_close(found, expected)
