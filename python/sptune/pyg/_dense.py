"""The dense ends of the layers, without the temporaries that cost more than their arithmetic."""

from typing import Any

import torch
from torch import Tensor
from torch_geometric.nn import Linear


def is_plain(linear: Any) -> bool:
    """Whether calling the module does nothing but its product. A lazy one has a hook."""
    hooked = (
        linear._forward_hooks
        or linear._forward_pre_hooks
        or linear._backward_hooks
        or linear._backward_pre_hooks
    )
    return type(linear) is Linear and not hooked


def add(out: Tensor, term: Tensor | None) -> Tensor:
    """In place if that is cheap. Nothing else may hold `out`."""
    if term is None:
        return out
    in_place = out.dtype == term.dtype and not out._is_view()
    return out.add_(term) if in_place else out + term


def add_linear(out: Tensor, linear: Any, x: Tensor, after: Any = None) -> Tensor:
    """``out + linear(x)``. Nothing else may hold `out` but the module that it comes `after`."""
    plain = is_plain(linear) and (after is None or is_plain(after))
    if not plain or torch.is_autocast_enabled(x.device.type) or out.dtype != x.dtype:
        return out + linear(x)  # type: ignore[no-any-return]
    weight = linear.weight.T
    return add(out.addmm(x, weight) if out._is_view() else out.addmm_(x, weight), linear.bias)
