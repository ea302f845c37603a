"""Sparse kernels, tuned for one graph on this machine."""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from sptune._core import VERSION as __version__
from sptune._core import Plan, TuneResult
from sptune._graph import Graph
from sptune._operators import (
    attention,
    edge_softmax,
    gat,
    rgcn,
    scatter_nd,
    sddmm,
    segment_reduce,
    spmm,
)
from sptune._plans import plan, tune
from sptune._run import run
from sptune._tuning import tuning

__all__ = [
    "Graph",
    "Plan",
    "TuneResult",
    "__version__",
    "attention",
    "edge_softmax",
    "gat",
    "plan",
    "rgcn",
    "run",
    "scatter_nd",
    "sddmm",
    "segment_reduce",
    "spmm",
    "tune",
    "tuning",
]

if TYPE_CHECKING:
    from sptune import pyg as pyg
else:

    def __getattr__(name: str) -> ModuleType:
        """`sptune.pyg` imports torch and PyG, so it waits until it is used."""
        if name == "pyg":
            return importlib.import_module("sptune.pyg")
        raise AttributeError(f"module 'sptune' has no attribute {name!r}")
