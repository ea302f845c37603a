"""Tunes the workloads that a piece of the user's program runs."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from sptune import _core, _kernels, _plans, _spelling
from sptune._kernels import Kernel

# This many graphs of one size, each seen once, are taken for mini-batches.
_BATCHES = 3


class _Session:
    """Only the end of a block shows whether a graph was one of many, so tuning waits for it."""

    def __init__(self, search: dict[str, Any]) -> None:
        self._search = search
        self._waiting: dict[Any, dict[Kernel, None]] = defaultdict(dict)

    def __call__(self, kernel: Kernel) -> None:
        if kernel.settled:
            self._tune(kernel, size_class=False)
            return
        size = (count.bit_length() for count in kernel.workload.size())
        alike = self._waiting[kernel.description, kernel.where, *size]
        if not _are_batches(alike):
            alike[kernel] = None

    def finish(self) -> None:
        # Classes first, as they also serve the odd batch of a neighbouring size.
        for alike in sorted(self._waiting.values(), key=_are_batches, reverse=True):
            for kernel in alike:
                self._tune(kernel, size_class=_are_batches(alike) and not kernel.settled)

    def _tune(self, kernel: Kernel, size_class: bool) -> None:
        if kernel.plan().source == "tuned" or kernel.searched:
            return
        _plans.search(
            kernel.workload,
            graph_name="mini-batches" if size_class else kernel.graph_name,
            target=kernel.where[0],
            threads=kernel.where[1],
            size_class=size_class,
            **self._search,
        )
        kernel.searched = True


def _are_batches(kernels: dict[Kernel, None]) -> bool:
    return len({kernel.family for kernel in kernels}) >= _BATCHES


@_spelling.suggesting
@contextlib.contextmanager
def tuning(
    seconds: float | None = None,
    *,
    trials: int | None = None,
    strategy: str = "walker",
    seed: int = 0,
    progress: bool = False,
) -> Iterator[None]:
    """Tunes each workload that functions and layers run in this block, unless it has a record.

    The limits hold for each workload. Tuning happens when the block ends, or as soon as a graph
    has proved to be in steady use. Mini-batches are tuned once for each class of sizes.
    """
    search = _plans.search_options(seconds, trials, strategy, seed, progress)
    session = _Session(search)
    _kernels.tuners.append(session)
    _core.forget_log_state()  # So that no call takes the short way past the session.
    try:
        yield
        session.finish()
    finally:
        _kernels.tuners.remove(session)
