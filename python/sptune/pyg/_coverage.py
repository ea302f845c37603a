"""Decides which calls of a layer run on kernels, and notes what each layer has done."""

import weakref
from collections.abc import Hashable
from types import TracebackType
from typing import Any

import torch
from torch import Tensor
from torch_geometric.nn import aggr

from sptune import _checks, _kernels
from sptune._fixed import remember

_REDUCERS = {
    aggr.SumAggregation: "sum",
    aggr.MeanAggregation: "mean",
    aggr.MaxAggregation: "max",
    aggr.MinAggregation: "min",
}
_HOOKED_STEPS = ("propagate", "message", "aggregate", "message_and_aggregate", "edge_update")
_HOOKS = [f"_{step}_forward{when}_hooks" for step in _HOOKED_STEPS for when in ("", "_pre")]
_MOST_NOTES = 16


class Uncovered(Exception):
    """Why PyG's own code has to run. Raised before the layer has drawn or kept anything."""


class History:
    """What a layer has run lately. Within it as a context, `Uncovered` is noted and swallowed."""

    def __init__(self) -> None:
        self.kernels: dict[tuple[int, str, bool], _kernels.Kernel] = {}  # True for backward.
        self.fallbacks: dict[str, None] = {}
        self.graphs: dict[Hashable, None] = {}
        self._step = 0
        self._has_left = False

    def __call__(self, kernel: _kernels.Kernel) -> None:
        key = (self._step, kernel.description, self._has_left)
        remember(self.kernels, key, kernel, _MOST_NOTES)
        self._step += 1

    def __enter__(self) -> None:
        self._step, self._has_left = 0, False
        _kernels.layer.watcher = self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> bool:
        _kernels.layer.watcher, self._has_left = None, True
        if isinstance(error, Uncovered):
            remember(self.fallbacks, str(error), None, _MOST_NOTES)
        return isinstance(error, Uncovered)


# Kept beside the layers, which so stay as easy to copy and to pickle as PyG's.
histories: weakref.WeakKeyDictionary[torch.nn.Module, History] = weakref.WeakKeyDictionary()


def attempt(layer: torch.nn.Module) -> History:
    return histories.get(layer) or histories.setdefault(layer, History())


def require_recurring(key: Hashable) -> None:
    """On a GPU, a plan costs more than a mini-batch's pass. A layer's first graph gets one, and
    any other once it comes again."""
    history = _kernels.layer.watcher
    assert isinstance(history, History)
    is_new = bool(history.graphs) and key not in history.graphs
    remember(history.graphs, key, None, _MOST_NOTES)
    require(not is_new, "the graph is new, and is on a GPU")


def require(condition: object, reason: str) -> None:
    if not condition:
        raise Uncovered(reason)


def reducer_of(layer: Any, covered: tuple[str, ...]) -> str:
    """The layer's aggregation, if kernels can stand for the whole of its message passing."""
    require(not layer.explain, "an explainer masks its messages")
    require(not any(getattr(layer, hooks) for hooks in _HOOKS), "hooks watch its messages")
    require(layer.flow == "source_to_target", f"flow is {layer.flow}")
    require(layer.node_dim in (0, -2), f"node_dim is {layer.node_dim}")
    transformation = _checks.transformation()
    require(transformation is None, f"{transformation} it")
    reducer = _REDUCERS.get(type(layer.aggr_module), "")
    require(reducer in covered, f"aggr is {layer.aggr}")
    return reducer


def features(x: Any) -> tuple[Tensor, Tensor | None]:
    """Those of the sources and of the targets."""
    sources, targets = x if isinstance(x, tuple | list) and len(x) == 2 else (x, x)
    for given in (sources,) if targets is None or targets is sources else (sources, targets):
        require(type(given) in (Tensor, torch.nn.Parameter), f"x is {type(given).__name__}")
        require(_checks.real_type(given.dtype), f"x is of {given.dtype}")
        require(given.ndim == 2 and given.layout == torch.strided, "x is not a dense matrix")
        require(given.is_cpu or given.is_cuda, f"x is on {given.device}")
    return sources, targets
