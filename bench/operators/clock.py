"""Timing, the same in the driver's process and in DGL's."""

import ctypes
import time
from collections.abc import Callable

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


def keep_freed_memory() -> None:
    """Stops malloc from returning memory, so that no rival pays for page faults on every call."""
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_MMAP_MAX, 0)
    libc.mallopt(_M_TRIM_THRESHOLD, -1)


def seconds_a_call(function: Callable[[], object], calls: int, warm_up: bool) -> float:
    if warm_up:
        function()
    start = time.perf_counter()
    for _ in range(calls):
        function()
    return (time.perf_counter() - start) / calls
