"""Sparse kernels, tuned for one graph on this machine."""

from sptune._core import Plan, TuneResult
from sptune._graph import Graph
from sptune._plans import plan, tune

__all__ = ["Graph", "Plan", "TuneResult", "plan", "tune"]
