"""MKL's inspector-executor interface, from the mkl package of this environment."""

import ctypes
import functools
import sys
import weakref
from collections.abc import Callable
from pathlib import Path

import torch

from operators.matrix import Matrix

_PLAIN, _GENERAL, _ROW_MAJOR, _EXPECTED_CALLS = 10, 20, 101, 100_000


class _Description(ctypes.Structure):
    _fields_ = (("type", ctypes.c_int), ("mode", ctypes.c_int), ("diag", ctypes.c_int))


@functools.cache
def library() -> ctypes.CDLL | None:
    path = next(Path(sys.prefix, "lib").glob("libmkl_rt.so*"), None)
    return None if path is None else ctypes.CDLL(str(path))


def _call(name: str, *arguments: object) -> None:
    passed = (ctypes.c_void_p(a.data_ptr()) if torch.is_tensor(a) else a for a in arguments)
    if status := getattr(library(), f"mkl_sparse_{name}")(*passed):
        raise RuntimeError(f"mkl_sparse_{name} failed with status {status}")


def product(matrix: Matrix, values: torch.Tensor, x: torch.Tensor) -> Callable[[], torch.Tensor]:
    """Hints and optimises now. What it returns multiplies by the f32 matrix `x`."""
    handle, general, width = ctypes.c_void_p(), _Description(_GENERAL), x.shape[1]
    arrays = (matrix.offsets, matrix.offsets[1:], matrix.indices, values)
    _call("s_create_csr", ctypes.byref(handle), 0, *matrix.shape, *arrays)
    if width == 1:
        _call("set_mv_hint", handle, _PLAIN, general, _EXPECTED_CALLS)
    else:
        _call("set_mm_hint", handle, _PLAIN, general, _ROW_MAJOR, width, _EXPECTED_CALLS)
    _call("optimize", handle)
    start, zero = (_PLAIN, ctypes.c_float(1), handle, general), ctypes.c_float(0)

    def multiply() -> torch.Tensor:
        y = torch.empty(matrix.shape[0], width)
        if width == 1:
            _call("s_mv", *start, x, zero, y)
        else:
            _call("s_mm", *start, _ROW_MAJOR, x, width, width, zero, y, width)
        return y

    # MKL reads the arrays for as long as the handle lives.
    weakref.finalize(multiply, lambda _: _call("destroy", handle), arrays)
    return multiply
