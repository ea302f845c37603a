"""The dense ends of the layers, without the temporaries and page faults that rival their products.

Modules with hooks, other types or autocast are simply called, and so are all on few features.
"""

from typing import Any

import torch
from torch import Tensor
from torch_geometric.nn import Linear

from sptune._memory import contiguous, empty

# For fewer features than this, torch's own operations end sooner than a Function in Python begins.
FEWEST_ELEMENTS = 1 << 18


def is_plain(linear: Any, x: Tensor) -> bool:
    """Whether calling the module would do nothing but its product. A lazy one has a hook."""
    hooked = (
        linear._forward_hooks
        or linear._forward_pre_hooks
        or linear._backward_hooks
        or linear._backward_pre_hooks
        or torch.nn.modules.module._has_any_global_hook()  # type: ignore[no-untyped-call]
    )
    if hooked or type(linear) is not Linear or torch.is_autocast_enabled(x.device.type):
        return False
    weight = linear.weight
    return type(weight) is torch.nn.Parameter and weight.dtype == x.dtype


def project(x: Tensor, *linears: Any) -> Any:
    """Each module's result."""
    if x.numel() < FEWEST_ELEMENTS or not all(is_plain(linear, x) for linear in linears):
        return [linear(x) for linear in linears]
    pairs = (one for linear in linears for one in (linear.weight, linear.bias))
    return _Project.apply(None, x, *pairs)  # type: ignore[no-untyped-call]


def add_projection(out: Tensor, x: Tensor, linear: Any) -> Any:
    """``out + linear(x)``, in place if it can be. Nothing else may hold `out`."""
    is_small = x.numel() < FEWEST_ELEMENTS
    if is_small or not is_plain(linear, x) or out.dtype != x.dtype or linear.bias is not None:
        return add(out, linear(x))
    return _Project.apply(out, x, linear.weight, None)[0]  # type: ignore[no-untyped-call]


def add(out: Tensor, term: Tensor | None) -> Tensor:
    """In place if it can be. Nothing else may hold `out`."""
    if term is None:
        return out
    return out.add_(term) if out.dtype == term.dtype else out + term


def join_heads(out: Tensor, concat: bool) -> Any:
    """Not as a view, whose change in place would cost autograd a copy. Nothing else holds `out`."""
    nodes, heads, width = out.shape
    return torch.ops.aten._unsafe_view(out, (nodes, heads * width)) if concat else out.mean(dim=1)


def with_scores(projected: Tensor, *vectors: Tensor) -> tuple[Tensor, ...]:
    """`projected`, which is for one operator alone, and its heads' products with each vector."""
    if projected.numel() < FEWEST_ELEMENTS // 8:
        by_heads = projected.view(len(projected), *vectors[0].shape[1:])
        return projected, *((by_heads * vector.to(by_heads.dtype)).sum(-1) for vector in vectors)
    blocks = [torch.block_diag(*vector[0]) for vector in vectors]  # type: ignore[no-untyped-call]
    matrix = torch.cat(blocks).to(projected.dtype)
    projected, scores = _Score.apply(projected, matrix)  # type: ignore[no-untyped-call]
    return projected, *scores.chunk(len(vectors), dim=1)


class _Project(torch.autograd.Function):
    """Linear maps of one `x`, each given as a weight and a bias. The first adds to `onto`."""

    @staticmethod
    def forward(ctx: Any, onto: Tensor | None, x: Tensor, *pairs: Any) -> tuple[Tensor, ...]:
        ctx.save_for_backward(x, *pairs[::2])
        if onto is not None:
            ctx.mark_dirty(onto)
            return (onto.addmm_(x, pairs[0].T),)
        results = []
        for weight, bias in zip(pairs[::2], pairs[1::2], strict=True):
            out = empty((len(x), len(weight)), x)
            if bias is None:
                results.append(torch.mm(x, weight.T, out=out))
            else:
                results.append(torch.addmm(bias, x, weight.T, out=out))
        return tuple(results)

    @staticmethod
    def backward(ctx: Any, *incoming: Tensor) -> tuple[Tensor | None, ...]:
        x, *weights = ctx.saved_tensors
        for_onto, for_x, *for_pairs = ctx.needs_input_grad
        dx, found = None, []
        for k, (dy, weight) in enumerate(zip(map(contiguous, incoming), weights, strict=True)):
            if for_x and dx is None:
                # A second derivative needs a result that autograd has made.
                dx = torch.mm(
                    dy, weight, out=None if torch.is_grad_enabled() else empty(x.shape, x)
                )
            elif dx is not None:
                dx.addmm_(dy, weight)
            found.append(dy.T @ x if for_pairs[2 * k] else None)
            found.append(dy.sum(dim=0) if for_pairs[2 * k + 1] else None)
        return dy if for_onto else None, dx, *found


class _Score(torch.autograd.Function):
    """Passes `projected` through, so as to add to its gradient in place."""

    @staticmethod
    def forward(ctx: Any, projected: Tensor, matrix: Tensor) -> tuple[Tensor, Tensor]:
        ctx.save_for_backward(projected, matrix)
        return projected.view_as(projected), projected @ matrix.T

    @staticmethod
    def backward(ctx: Any, *incoming: Tensor) -> tuple[Tensor, Tensor]:
        (projected, matrix), (through, scores) = ctx.saved_tensors, incoming
        return through.addmm_(scores, matrix), scores.T @ projected
