"""The backward pass of `sptune.run`: the same operator, with the parameter `gradient` set."""

import functools
from typing import Any

import torch
from torch import Tensor

from sptune import _core, _kernels
from sptune._fixed import Fixed
from sptune._memory import contiguous


def record(
    op: str,
    text: bytes,
    fixed: Fixed,
    settings: _kernels.Settings,
    operands: dict[str, Tensor],
    dims: dict[str, int],
) -> Any:
    # Said now, where the user's own line is in the traceback, if there is no such gradient.
    outputs = _array_operands(op, text, settings)[1]
    wanted = ",".join(name for name, operand in operands.items() if operand.requires_grad)
    derived = (*settings, (_core.GRADIENT, wanted))
    taken, gradients = _array_operands(op, text, derived)

    def forward(*tensors: Tensor) -> Any:
        return _kernels.run(op, fixed, settings, dict(zip(names, tensors, strict=True)), **dims)

    def backward(*tensors: Tensor) -> list[Tensor | None]:
        given = dict(zip([*names, *(f"d{name}" for name in outputs)], tensors, strict=True))
        read = {name: tensor for name, tensor in given.items() if name in taken}
        result = _kernels.run(op, fixed, derived, read, **dims)
        found = dict(zip(gradients, result if len(gradients) > 1 else [result], strict=True))
        return [
            found[f"d{name}"].reshape(given[name].shape) if f"d{name}" in found else None
            for name in names
        ]

    names = list(operands)
    return _Derived.apply(forward, backward, *operands.values())  # type: ignore[no-untyped-call]


@functools.lru_cache(maxsize=256)
def _array_operands(
    op: str, text: bytes, settings: _kernels.Settings
) -> tuple[list[str], list[str]]:
    return _core.array_operands(op, dict(settings))


class _Derived(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, forward: Any, backward: Any, *tensors: Tensor) -> Any:
        ctx.rule = backward
        ctx.save_for_backward(*tensors)
        return forward(*tensors)

    @staticmethod
    def backward(ctx: Any, *incoming: Tensor) -> tuple[Tensor | None, ...]:
        if torch.is_grad_enabled():
            raise NotImplementedError("sptune.run has no second derivative")
        return None, None, *ctx.rule(*ctx.saved_tensors, *map(contiguous, incoming))
