"""Tunes the fused `gat` on a GPU, and times it beside the steps that PyG's GATConv takes."""

import argparse
import json
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch_geometric.utils import scatter, softmax

HEADS, WIDTH, SLOPE = 4, 32, 0.2


def sptune(*words: object) -> str:
    return subprocess.run(
        ["sptune", *map(str, words)], check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def by_messages(rows: Tensor, columns: Tensor, x: Tensor, source: Tensor, target: Tensor) -> Tensor:
    scores = source.index_select(0, columns) + target.index_select(0, rows)
    weights = softmax(torch.nn.functional.leaky_relu(scores, SLOPE), rows, num_nodes=len(target))
    messages = weights.unsqueeze(-1) * x.index_select(0, columns)
    result: Tensor = scatter(messages, rows, dim=0, dim_size=len(target), reduce="sum")
    return result


def microseconds(call: Callable[[], object]) -> float:
    """The median by the GPU's clock. The GPU first sleeps, so that the host runs ahead of it."""
    times = []
    for _ in range(15):
        start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        torch.cuda._sleep(2_000_000)
        start.record()
        call()
        end.record()
        end.synchronize()
        times.append(1e3 * start.elapsed_time(end))
    return statistics.median(times)


def contest(graph: str, db: str, seconds: float, folder: Path) -> float:
    """Prints one row, and gives PyG's time over ours."""
    matrix = folder / "graph.npz"
    sptune("gen", graph, "-o", matrix)
    csr = np.load(matrix)
    m, n = map(int, csr["shape"])
    inputs = {
        "X": torch.randn(n, HEADS, WIDTH),
        "source_score": torch.randn(n, HEADS),
        "target_score": torch.randn(m, HEADS),
    }
    workload: list[object] = ["gat", graph, "--target", "cuda", "--db", db]
    for name, tensor in inputs.items():
        np.save(folder / name, tensor.numpy())
        workload += ["--in", f"{name}={folder / name}.npy"]
    (tuned,) = json.loads(sptune("tune", *workload, "--seconds", seconds, "--json"))
    sptune("run", *workload, "--out", f"Y={folder / 'Y.npy'}")

    ends = np.repeat(np.arange(m), np.diff(csr["indptr"])), csr["indices"].astype(np.int64)
    operands = [tensor.cuda() for tensor in (*map(torch.from_numpy, ends), *inputs.values())]
    ours = torch.from_numpy(np.load(folder / "Y.npy"))
    torch.testing.assert_close(ours, by_messages(*operands).cpu(), rtol=1e-3, atol=1e-4)
    peer = microseconds(lambda: by_messages(*operands))
    ratio: float = peer / tuned["time_us"]
    cells = tuned["default_time_us"], tuned["time_us"], peer, ratio
    print(f"| {Path(graph).stem} |", " | ".join(f"{cell:.1f}" for cell in cells), "|", flush=True)
    return ratio


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graphs", nargs="+")
    parser.add_argument("--db", default="bench.db")
    parser.add_argument("--seconds", type=float, default=4, help="to tune each graph")
    options = parser.parse_args()
    print(f"| gat, {HEADS} heads of {WIDTH} | Default, µs | Tuned, µs | PyG, µs | Speed-up |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        ratios = [contest(g, options.db, options.seconds, Path(folder)) for g in options.graphs]
    print(f"| **Geometric mean** | | | | **{statistics.geometric_mean(ratios):.1f}** |")


if __name__ == "__main__":
    main()
