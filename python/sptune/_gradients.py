"""The backward pass of each operator, as further operators."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sptune import _kernels
from sptune._fixed import Fixed
from sptune._memory import contiguous
from sptune._operators import apply, reduce_neighbours, relate, shaped

Gradients = dict[str, Tensor]


@dataclass
class Call:
    """One call of an operator, as its backward pass needs to know it."""

    op: str
    fixed: Fixed
    settings: _kernels.Settings
    ties: str  # How a maximum shares its gradient; see spmm_backward.
    dims: dict[str, int]
    shapes: dict[str, torch.Size]
    needs: set[str]
    watcher: _kernels.Watcher | None

    def setting(self, name: str) -> str | None:
        return dict(self.settings).get(name)

    def kept(self) -> set[str]:
        """What the backward pass reads. All else may be freed, or changed in place."""
        linear = self.setting("reduce") in ("sum", "mean")
        if self.op == "spmm" and linear:
            return {"A", "X"} if "A" in self.needs else {"A"}
        if self.op == "edge_softmax":
            return {"result"}
        return set() if linear or self.op == "scatter_nd" else set(self.shapes)


def record(
    op: str,
    fixed: Fixed,
    settings: _kernels.Settings,
    operands: dict[str, Tensor],
    ties: str,
    dims: dict[str, int],
) -> Any:
    shapes = {name: operand.shape for name, operand in operands.items()}
    needs = {name for name, operand in operands.items() if operand.requires_grad}
    call = Call(op, fixed, settings, ties, dims, shapes, needs, _kernels.layer.watcher)
    return Operator.apply(call, *operands.values())  # type: ignore[no-untyped-call]


class Operator(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, call: Call, *tensors: Tensor) -> Any:
        operands = dict(zip(call.shapes, tensors, strict=True))
        result = _kernels.run(call.op, call.fixed, call.settings, operands, **call.dims)
        kept = call.kept()
        known = operands | {"result": result}
        ctx.call, ctx.names = call, [name for name in known if name in kept]
        ctx.save_for_backward(*(known[name] for name in ctx.names))
        return result

    @staticmethod
    def backward(ctx: Any, *incoming: Tensor) -> tuple[Tensor | None, ...]:
        call = ctx.call
        if call.op not in _RULES:
            raise NotImplementedError(f"sptune has no second derivative through {call.op}")
        saved = dict(zip(ctx.names, ctx.saved_tensors, strict=True))
        outer, _kernels.layer.watcher = _kernels.layer.watcher, call.watcher
        try:
            found = _RULES[call.op](call, saved, contiguous(incoming[0]))
        finally:
            _kernels.layer.watcher = outer
        gradients: list[Tensor | None] = [None]
        for name, shape in call.shapes.items():
            gradients.append(shaped(found[name], shape) if name in call.needs else None)
        return tuple(gradients)


def _sum(fixed: Fixed, x: Tensor, values: Tensor | None = None) -> Any:
    return reduce_neighbours(fixed, x, "sum", values)


def _spmm(call: Call, saved: Gradients, dy: Tensor) -> Gradients:
    fixed, reduce, values = call.fixed, call.setting("reduce"), saved.get("A")
    if reduce in ("max", "min"):
        ties, weights = call.ties, "A" in call.needs
        settings = (*call.settings, ("ties", ties), ("weights", str(weights).lower()))
        fixed = fixed.ranked() if ties == "first" else fixed
        result = apply("spmm_backward", fixed, settings, saved | {"dY": dy})
        return dict(zip("XA", result, strict=True)) if weights else {"X": result}
    if reduce == "mean" and values is None:
        fixed = fixed.averaged()
    elif reduce == "mean":
        lengths = torch.from_numpy(fixed.matrix.row_lengths()).clamp(min=1).to(dy.device)
        dy = dy / lengths.view(-1, *[1] * (dy.ndim - 1))
    found = {}
    if "X" in call.needs:
        found["X"] = _sum(fixed.transposed(), dy, values)
    if "A" in call.needs:
        found["A"] = apply("sddmm", fixed, (), {"U": dy, "V": saved["X"]})
    return found


def _sddmm(call: Call, saved: Gradients, de: Tensor) -> Gradients:
    found = {}
    if "U" in call.needs:
        found["U"] = _sum(call.fixed, saved["V"], de)
    if "V" in call.needs:
        found["V"] = _sum(call.fixed.transposed(), saved["U"], de)
    return found


def _edge_softmax(call: Call, saved: Gradients, dp: Tensor) -> Gradients:
    return {"E": apply("edge_softmax_backward", call.fixed, (), {"P": saved["result"], "dP": dp})}


def _attended(call: Call, saved: Gradients, weights: Tensor, dy: Tensor) -> Any:
    """The gradient of what the weights were applied to."""
    weights = weights * saved["mask"] if "mask" in saved else weights
    return _sum(call.fixed.transposed(), dy, weights)


def _attention(call: Call, saved: Gradients, dy: Tensor) -> Gradients:
    weights, ds = apply("attention_backward", call.fixed, call.settings, saved | {"dY": dy})
    found = {}
    if "V" in call.needs:
        found["V"] = _attended(call, saved, weights, dy)
    if "Q" in call.needs:
        found["Q"] = _sum(call.fixed, saved["K"], ds)
    if "K" in call.needs:
        found["K"] = _sum(call.fixed.transposed(), saved["Q"], ds)
    return found


def _gat(call: Call, saved: Gradients, dy: Tensor) -> Gradients:
    weights, ds, target = apply("gat_backward", call.fixed, call.settings, saved | {"dY": dy})
    found = {"target_score": target}
    if "source_score" in call.needs:
        found["source_score"] = _sum(call.fixed.transposed(), torch.ones_like(target), ds)
    if "X" in call.needs:
        found["X"] = _attended(call, saved, weights, dy)
    return found


def _rgcn(call: Call, saved: Gradients, dy: Tensor) -> Gradients:
    found = {}
    if "X" in call.needs:
        found["X"] = relate(call.fixed.transposed(), dy, saved["W"].mT.contiguous())
    if "W" in call.needs:
        operands = {"X": saved["X"], "dY": dy}
        found["W"] = apply("rgcn_backward", call.fixed, (), operands, R=len(saved["W"]))
    return found


def _segment_reduce(call: Call, saved: Gradients, dy: Tensor) -> Gradients:
    return {"X": apply("segment_reduce_backward", call.fixed, call.settings, saved | {"dY": dy})}


def _scatter_nd(call: Call, saved: Gradients, dy: Tensor) -> Gradients:
    mode, indices = call.setting("mode"), call.fixed.operands["indices"]
    if mode not in ("add", "update"):
        raise NotImplementedError(f"scatter_nd has gradients for add and update, not for {mode}")
    axes = call.shapes["data"][: len(indices)]

    def number() -> Fixed:
        places = np.ravel_multi_index(tuple(indices.reshape(len(axes), -1)), axes, mode="wrap")
        return Fixed(None, {"places": places})

    at = torch.from_numpy(call.fixed.derive(axes, number).operands["places"]).to(dy.device)
    rows = shaped(dy, (axes.numel(), call.shapes["data"][len(axes) :].numel()))
    if mode == "add":
        return {"data": dy, "updates": rows.index_select(0, at)}
    numbers = torch.arange(len(at), device=dy.device)
    last = at.new_zeros(len(rows)).scatter_reduce_(0, at, numbers, "amax")
    wins = (last[at] == numbers)[:, None]
    return {"data": rows.index_fill(0, at, 0), "updates": rows.index_select(0, at).where(wins, 0)}


_RULES: dict[str, Callable[[Call, Gradients, Tensor], Gradients]] = {
    "attention": _attention,
    "edge_softmax": _edge_softmax,
    "gat": _gat,
    "rgcn": _rgcn,
    "scatter_nd": _scatter_nd,
    "sddmm": _sddmm,
    "segment_reduce": _segment_reduce,
    "spmm": _spmm,
}
