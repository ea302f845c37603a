"""Runs in DGL's own environment, and answers each line of JSON with another. See dgl_peer.py."""

import functools
import json
import sys
import types
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from clock import keep_freed_memory, seconds_a_call

# GraphBolt is built for other versions of torch, and no kernel needs it.
sys.modules["dgl.graphbolt"] = types.ModuleType("dgl.graphbolt")
import dgl  # noqa: E402
from dgl import ops  # noqa: E402

Tensor = torch.Tensor


def weighted_by_softmax(graph: Any, scores: Tensor, x: Tensor) -> Any:
    return ops.u_mul_e_sum(graph, x, ops.edge_softmax(graph, scores))


def gat(graph: Any, x: Tensor, source: Tensor, target: Tensor) -> Any:
    scores = torch.nn.functional.leaky_relu_(ops.u_add_v(graph, source, target), 0.2)
    return weighted_by_softmax(graph, scores.unsqueeze(-1), x)


def attention(graph: Any, q: Tensor, k: Tensor, v: Tensor) -> Any:
    return weighted_by_softmax(graph, ops.u_dot_v(graph, k, q).mul_(q.shape[-1] ** -0.5), v)


FORMS: dict[str, Callable[..., Any]] = {"gat": gat, "attention": attention}


@functools.lru_cache(maxsize=1)
def load_graph(path: str) -> Any:
    """With edges numbered in the order stored, so that edge data is read in sequence."""
    stored = np.load(path)
    rows, columns = map(int, stored["shape"])
    offsets, indices = torch.from_numpy(stored["offsets"]), torch.from_numpy(stored["indices"])
    arrays = (offsets, indices, torch.arange(len(indices), dtype=torch.int32))
    graph = dgl.create_block(("csc", arrays), num_src_nodes=columns, num_dst_nodes=rows)
    graph.create_formats_()
    return graph


def serve() -> None:
    for line in sys.stdin:
        request = json.loads(line)
        if "form" in request:
            form = FORMS.get(request["form"]) or getattr(ops, request["form"])
            inputs = [torch.from_numpy(np.load(path)).clone() for path in request["inputs"]]
            call = functools.partial(form, load_graph(request["graph"]), *inputs)
            # DGL's layers, not its kernels, turn the maximum of an empty row into 0.
            np.save(request["output"], call().nan_to_num(torch.nan, 0, 0).numpy())
            answer = 0.0
        else:
            answer = seconds_a_call(call, request["calls"], request["warm_up"])
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    keep_freed_memory()
    with torch.no_grad():
        serve()
