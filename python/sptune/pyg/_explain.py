"""What each layer of a model has run, and where its schedules came from."""

from dataclasses import dataclass
from typing import Self

import torch
from torch_geometric.nn import MessagePassing

from sptune.pyg._coverage import histories
from sptune.pyg._layers import SUBCLASSES


@dataclass(frozen=True)
class Finding:
    layer: str
    workload: str  # Empty where no kernel ran.
    source: str  # tuned, similar or default; else PyG, or "not run".
    reason: str
    backward: bool = False


class Explanation(str):
    """A table for people, with its rows in `findings`."""

    findings: list[Finding]

    def __new__(cls, findings: list[Finding]) -> Self:
        lines, layer = [], None
        for finding in findings:
            if finding.layer != layer:
                lines.append(layer := finding.layer)
            what = finding.workload or finding.reason
            lines.append(f"  {finding.source:<8} {what}{' (backward)' * finding.backward}")
            if finding.workload and finding.reason:
                lines.append(f"  {'':<8} since {finding.reason}")
        text = super().__new__(cls, "\n".join(lines) or "the model has no layers of PyG")
        text.findings = findings
        return text

    def __reduce__(self) -> tuple[type, tuple[list[Finding]]]:
        return type(self), (self.findings,)

    def __repr__(self) -> str:
        return str(self)


def explain(model: torch.nn.Module) -> Explanation:
    """For each layer, the kernels of its latest passes, and the calls that fell back to PyG."""
    return Explanation(
        [
            Finding(f"{name or 'model'} ({type(layer).__name__})", *row)
            for name, layer in model.named_modules()
            if isinstance(layer, MessagePassing)
            for row in _rows(layer)
        ]
    )


def _rows(layer: torch.nn.Module) -> list[tuple[str, str, str, bool]]:
    if type(layer) in SUBCLASSES:
        return [("", "PyG", "accelerate has not been called on it", False)]
    if layer not in histories:
        if isinstance(layer, tuple(SUBCLASSES.values())):
            return [("", "not run", "call the model first", False)]
        return [("", "PyG", "sptune has no subclass of this layer", False)]
    history = histories[layer]
    passes = dict.fromkeys((kernel, key[2]) for key, kernel in history.kernels.items())
    plans = [(kernel.description, kernel.plan(), backward) for kernel, backward in passes]
    rows = [(workload, plan.source, plan.reason, backward) for workload, plan, backward in plans]
    return rows + [("", "PyG", reason, False) for reason in history.fallbacks]
