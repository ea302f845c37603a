"""Turns what users pass into the plain types of the extension, or says what is wrong with it."""

import functools
import numbers
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

MAX_EXTENT = 2**31 - 1
_REAL_TYPES = {"float32": "f32", "float64": "f64", "bfloat16": "bf16", "float16": "f16"}


def is_torch(value: object) -> bool:
    """Whether this is a torch tensor. Never imports torch."""
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def transformation() -> str | None:
    """What is following torch's operations, and would miss a kernel. Torch must be imported."""
    torch = sys.modules["torch"]
    if torch._C._is_tracing():
        return "torch.jit is tracing"
    if torch._C._are_functorch_transforms_active():
        return "torch.func is transforming"
    if torch.autograd.forward_ad._current_level >= 0:
        return "forward-mode AD is following"
    return None


def target_of(array: Any) -> str:
    return str(array.device) if is_torch(array) and array.is_cuda else "cpu"


def whole_number(name: str, value: object, least: int = 0, most: int = MAX_EXTENT) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if not least <= int(value) <= most:
        raise ValueError(f"{name} must be from {least} to {most}, not {value}")
    return int(value)


@functools.lru_cache(maxsize=64)
def real_type(dtype: Any) -> str | None:
    """Our name for a real NumPy or torch type, or for its name; else None."""
    name = dtype.__name__ if isinstance(dtype, type) else str(dtype).removeprefix("torch.")
    return name if name in _REAL_TYPES.values() else _REAL_TYPES.get(name)


def integers(name: str, value: Any) -> NDArray[Any]:
    array = np.asarray(value.cpu() if is_torch(value) else value)
    if array.size > 0 and array.dtype.kind not in "iu":
        raise TypeError(f"{name} must hold integers, not {array.dtype}")
    return array


def indices(name: str, value: Any, ndim: int = 1) -> NDArray[Any]:
    array = integers(name, value)
    if array.ndim != ndim:
        raise ValueError(f"{name} must have {ndim} axes, but has shape {list(array.shape)}")
    return array


def coordinates(name: str, value: Any, extent: int) -> NDArray[np.int32]:
    array = indices(name, value)
    if array.size > 0 and (array.min() < 0 or array.max() >= extent):
        entry = np.flatnonzero((array < 0) | (array >= extent))[0]
        raise ValueError(f"{name} has {array[entry]} at {entry}, which is outside [0, {extent})")
    return array.astype(np.int32, copy=False)


def weights(value: Any, entries: int) -> Any:
    """A real array with a row for each entry. Integers and booleans become f64."""
    if value is None:
        return None
    if is_torch(value):
        if value.requires_grad:
            raise ValueError(
                "weight requires a gradient, but a Graph is fixed; detach() it, or give it to "
                "spmm as values= with each call"
            )
        value = value.cpu()
    if not (is_torch(value) and value.is_floating_point()):
        value = np.asarray(value)
        if value.dtype.kind not in "biuf":
            raise TypeError(f"weight must hold real numbers, not {value.dtype}")
        if real_type(value.dtype) is None:
            value = value.astype(np.float64)
    if value.ndim == 0 or value.shape[0] != entries:
        raise ValueError(f"weight has shape {list(value.shape)}, but there are {entries} entries")
    return value
