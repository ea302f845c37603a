"""Trains GCN and GAT on Cora, in PyG and then accelerated, and prints their accuracy and times.

    python examples/cora.py cora_task.npz [cora.npz]

The task holds `features`, `labels`, `train_idx`, `val_idx` and `test_idx`. The graph is any file
that sptune reads. Cora is by McCallum et al. (2000); its usual split is by Yang et al. (2016).
"""

import argparse
import time
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch_geometric.nn import GATConv, GCNConv

import sptune


class TwoLayers(torch.nn.Module):
    def __init__(self, kind: str, inputs: int, classes: int) -> None:
        super().__init__()
        if kind == "GCN":
            self.first, self.second = GCNConv(inputs, 16), GCNConv(16, classes)
            self.activation, self.dropout, self.rate = F.relu, 0.5, 0.01
        else:
            self.first = GATConv(inputs, 8, heads=8, dropout=0.6)
            self.second = GATConv(64, classes, dropout=0.6)
            self.activation, self.dropout, self.rate = F.elu, 0.6, 0.005

    def forward(self, x: torch.Tensor, edge_index: torch.Tensor) -> torch.Tensor:
        # Only the words that a paper has can be dropped, and they are one in a hundred.
        kept = F.dropout(x.values(), self.dropout, self.training)
        x = torch.zeros(x.shape).index_put_(tuple(x.indices()), kept)
        x = self.activation(self.first(x, edge_index))
        return self.second(F.dropout(x, self.dropout, self.training), edge_index)


def train(model: TwoLayers, data: dict[str, torch.Tensor], epochs: int) -> float:
    """The test accuracy of the epoch that does best on the validation nodes."""
    x, edge_index, labels = data["features"], data["edge_index"], data["labels"]
    optimizer = torch.optim.Adam(model.parameters(), lr=model.rate, weight_decay=5e-4)
    scores = []
    for _ in range(epochs):
        optimizer.zero_grad()
        logits = model.train()(x, edge_index)
        F.cross_entropy(logits[data["train_idx"]], labels[data["train_idx"]]).backward()
        optimizer.step()
        with torch.no_grad():
            right = (model.eval()(x, edge_index).argmax(dim=1) == labels).float()
        scores.append([right[data[split]].mean().item() for split in ("val_idx", "test_idx")])
    return max(scores, key=lambda score: score[0])[1]


def load(task: Path, graph: str) -> dict[str, torch.Tensor]:
    data = {name: torch.from_numpy(array) for name, array in np.load(task).items()}
    data["features"] = F.normalize(data["features"], p=1).to_sparse()
    targets, sources = sptune.Graph(graph).coordinates()
    data["edge_index"] = torch.from_numpy(np.stack([sources, targets])).long()
    return data


def main() -> None:
    parser = argparse.ArgumentParser(description="Trains GCN and GAT on Cora.")
    parser.add_argument("task", type=Path)
    parser.add_argument("graph", nargs="?", help="by default cora.npz, in or beside its folder")
    parser.add_argument("--epochs", type=int, default=200)
    parser.add_argument("--tune", type=float, metavar="SECONDS", help="for each kernel, first")
    options = parser.parse_args()
    folder = options.task.resolve().parent
    graph = options.graph or next(
        iter([*folder.glob("cora.npz"), *folder.glob("../*/cora.npz")]), None
    )
    if graph is None:
        parser.error(f"there is no cora.npz in or beside {folder}; name the graph")
    data = load(options.task, graph)

    for kind in ("GCN", "GAT"):
        for library in ("PyG", "sptune"):
            torch.manual_seed(0)
            model = TwoLayers(kind, data["features"].shape[1], int(data["labels"].max()) + 1)
            if library == "sptune":
                model = sptune.pyg.accelerate(model)
                if options.tune:
                    with sptune.tuning(seconds=options.tune):
                        model(data["features"], data["edge_index"]).sum().backward()
            torch.manual_seed(1)
            start = time.perf_counter()
            accuracy = train(model, data, options.epochs)
            seconds = time.perf_counter() - start
            print(f"{kind} {library:<6} accuracy {accuracy:.3f} in {seconds:.1f} s")


if __name__ == "__main__":
    main()
