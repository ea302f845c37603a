"""PyG's layers on tuned kernels, with the same parameters and the same results."""

from sptune.pyg._explain import Explanation, Finding, explain
from sptune.pyg._layers import (
    GATConv,
    GCNConv,
    GINConv,
    RGCNConv,
    SAGEConv,
    TransformerConv,
    accelerate,
)

__all__ = [
    "Explanation",
    "Finding",
    "GATConv",
    "GCNConv",
    "GINConv",
    "RGCNConv",
    "SAGEConv",
    "TransformerConv",
    "accelerate",
    "explain",
]
