"""Turns what users pass into the plain types of the extension, or says what is wrong with it."""

import functools
import numbers
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sptune._core import transformation as transformation

MAX_EXTENT = 2**31 - 1
_REAL_TYPES = {"float32": "f32", "float64": "f64", "bfloat16": "bf16", "float16": "f16"}


def is_torch(value: object) -> bool:
    """Whether this is a torch tensor. Never imports torch."""
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def target_of(array: Any) -> str:
    return str(array.device) if is_torch(array) and array.is_cuda else "cpu"


def whole_number(name: str, value: object, least: int = 0, most: int = MAX_EXTENT) -> int:
    if isinstance(value, bool) or not isinstance(value, (int, numbers.Integral)):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if not least <= int(value) <= most:
        raise ValueError(f"{name} must be from {least} to {most}, not {value}")
    return int(value)


@functools.lru_cache(maxsize=64)
def real_type(dtype: Any) -> str | None:
    """Our name for a real NumPy or torch type, or for its name; else None."""
    name = dtype.__name__ if isinstance(dtype, type) else str(dtype).removeprefix("torch.")
    return name if name in _REAL_TYPES.values() else _REAL_TYPES.get(name)


@functools.lru_cache(maxsize=64)
def is_index_type(dtype: Any) -> bool:
    return str(dtype).removeprefix("torch.") in ("int32", "int64")


def integers(name: str, value: Any) -> NDArray[Any]:
    """A NumPy array of 32 or 64 bits, which shares memory with `value` if it can."""
    array: NDArray[Any] = value.numpy(force=True) if is_torch(value) else np.asarray(value)
    if is_index_type(array.dtype):
        return array
    if array.size > 0 and array.dtype.kind not in "iu":
        raise TypeError(f"{name} must hold integers, not {array.dtype}")
    if array.size > 0 and array.max() > np.iinfo(np.int64).max:
        raise ValueError(f"{name} has {array.max()}, which is outside any graph")
    return array.astype(np.int64)


def indices(name: str, value: Any, ndim: int = 1) -> NDArray[Any]:
    array = integers(name, value)
    if array.ndim != ndim:
        raise ValueError(f"{name} must have {ndim} axes, but has shape {list(array.shape)}")
    return array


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
