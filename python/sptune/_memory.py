"""Large torch tensors from sptune's pool, whose pages are huge and need not be faulted in again."""

from collections.abc import Sequence

import torch
from torch import Tensor

from sptune import _checks, _core


def empty(shape: Sequence[int], like: Tensor) -> Tensor:
    if not like.is_cpu:
        return like.new_empty(shape)
    return _core.empty_tensor(list(shape), _checks.real_type(like.dtype) or "")  # type: ignore[no-any-return]


def contiguous(gradient: Tensor) -> Tensor:
    """Once, and on torch's threads, where each of its readers would make a copy."""
    if gradient._is_zerotensor():  # As sgn gives, with no memory behind it.
        return gradient.new_zeros(gradient.shape)
    if gradient.layout != torch.strided:
        gradient = gradient.to_dense()
    if gradient.is_contiguous():
        return gradient
    if torch.is_grad_enabled():
        return gradient.contiguous()
    return empty(gradient.shape, gradient).copy_(gradient)
