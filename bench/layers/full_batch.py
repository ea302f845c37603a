"""One layer, forward and backward, beside PyG's in each form of input that it takes."""

import argparse
import copy
import multiprocessing
import re
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch_geometric import nn
from torch_geometric.utils import to_torch_csr_tensor

import sptune
from layers import turns

warnings.filterwarnings("ignore", "Sparse")

COLUMNS = ["Case", "sptune, ms", "Dense work, ms", "PyG, ms", "Its form", "Ratio", "Peak memory"]
HEADS = 4
RELATIONS = 237  # For a graph that has none.

LAYERS: dict[str, Callable[[int, int], Any]] = {
    "gcn": lambda width, _: nn.GCNConv(width, width),
    "sage": lambda width, _: nn.SAGEConv(width, width),
    "gat": lambda width, _: nn.GATConv(width, width // HEADS, HEADS),
    "transformer": lambda width, _: nn.TransformerConv(width, width // HEADS, HEADS),
    "rgcn": lambda width, relations: nn.RGCNConv(width, width, relations),
}


class Case:
    def __init__(self, name: str, source: str, width: int) -> None:
        torch.manual_seed(0)
        graph = sptune.Graph(source)
        *types, rows, columns = (torch.from_numpy(axis).long() for axis in graph.coordinates())
        self.name, self.nodes = name, max(graph.shape[-2:])
        self.edges = torch.stack([columns, rows])
        self.layer = LAYERS[name](width, graph.shape[0] if types else RELATIONS)
        self.types = types or [torch.randint(RELATIONS, rows.shape)]
        self.x = torch.randn(self.nodes, width, requires_grad=True)
        self.gradient = torch.randn(self.nodes, width)

    def step(self, layer: Any, forward: Callable[[], torch.Tensor]) -> turns.Step:
        def run() -> list[torch.Tensor]:
            out = forward()
            wanted = [self.x, *layer.parameters()]
            found = torch.autograd.grad(out, wanted, self.gradient, allow_unused=True)
            return [out.detach(), *found]

        return run

    def calling(self, layer: Any, edges: torch.Tensor) -> turns.Step:
        rest = self.types if self.name == "rgcn" else []
        return self.step(layer, lambda: layer(self.x, edges, *rest))

    def ours(self) -> tuple[Any, turns.Step]:
        layer = sptune.pyg.accelerate(copy.deepcopy(self.layer))
        return layer, self.calling(layer, self.edges)

    def theirs(self) -> dict[str, turns.Step]:
        forms = {"edge_index": self.edges}
        if self.name != "rgcn":
            forms["adj_t"] = to_torch_csr_tensor(self.edges.flip(0), size=self.nodes)
        steps = {}
        for form, edges in forms.items():
            layer = copy.deepcopy(self.layer)
            layer.cached = self.name == "gcn"
            steps[form + ", cached" * layer.cached] = self.calling(layer, edges)
        return steps

    def dense(self) -> turns.Step:
        """The layer's linear maps and their sum, with no message passing."""
        layer, x = self.layer, self.x

        def forward() -> torch.Tensor:
            linears = (child for child in layer.children() if isinstance(child, nn.Linear))
            terms = [x @ layer.root] if self.name == "rgcn" else [linear(x) for linear in linears]
            bias = [layer.bias] if hasattr(layer, "bias") else []
            return sum(terms[1:] + bias, terms[0])

        return self.step(layer, forward)


def _status(field: str) -> int:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def _peak(name: str, source: str, width: int, form: str | None) -> int:
    """The resident memory that two steps add at most, plans included. Needs a new process."""
    case = Case(name, source, width)
    step = case.ours()[1] if form is None else case.theirs()[form]
    turns.trim_heap()
    Path("/proc/self/clear_refs").write_text("5")
    before = _status("VmRSS")
    step()
    step()
    return _status("VmHWM") - before


def _memory_ratio(name: str, source: str, width: int, form: str) -> float:
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        ours, theirs = (pool.apply(_peak, (name, source, width, one)) for one in (None, form))
    return ours / theirs


def measure(name: str, source: str, width: int, options: argparse.Namespace) -> list[str]:
    case = Case(name, source, width)
    (layer, ours), theirs = case.ours(), case.theirs()
    turns.tune(options, ours)
    turns.check(ours(), next(iter(theirs.values()))())
    seconds = turns.median_seconds({"ours": ours, "dense": case.dense(), **theirs}, options.rounds)
    form = min(theirs, key=seconds.__getitem__)
    untuned = {finding.source for finding in sptune.pyg.explain(layer).findings} - {"tuned"}
    attends = name in ("gat", "transformer")
    return [
        " ".join([name, Path(source).name, str(width), *(f"({word})" for word in untuned)]),
        *(f"{1e3 * seconds[rival]:.1f}" for rival in ("ours", "dense", form)),
        form,
        f"{seconds[form] / seconds['ours']:.2f}",
        f"{_memory_ratio(name, source, width, form):.2f}" if attends else "",
    ]
