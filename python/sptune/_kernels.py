"""Runs a built-in operator on whatever it is given, building and keeping the plan that it needs."""

import sys
import threading
from collections.abc import Callable
from typing import Any

from sptune import _checks, _core, _plans
from sptune._fixed import Fixed, remember

Settings = tuple[tuple[str, str], ...]

# The runs of tuning in this process, the log's name, whether a miss is an error, the log's time.
_State = tuple[int, bytes, bool, int, int]

# A graph counts as seen once, and is not packed, until a kernel has run on it this often. Packing
# costs about as much as these calls, and one batch seldom passes through as many layers.
SETTLED_CALLS = 64
_MOST_KERNELS = 64

_size_classes: dict[Any, _core.SizeClasses] = {}


class Kernel:
    """A workload with its plan, which is looked up again when that may find a better one."""

    def __init__(self, fixed: Fixed, workload: _core.Workload, target: str, threads: int) -> None:
        self.workload = workload
        self.where = (target, threads)
        self.description = workload.description().strip()
        self.graph_name = fixed.name
        self.family = fixed.family
        self.calls = 0
        self.searched = False
        self.offered_at: object = None  # The state of the log when it became a steady plan.
        self._state = _state()
        self._plan = self._look_up(self._state, self._state[2])

    @property
    def settled(self) -> bool:
        return self.calls >= SETTLED_CALLS

    def plan(self) -> _core.Plan:
        state, plan = _state(), self._plan
        # What other processes tune is no reason to pack a tuned graph again.
        stale = state != self._state and (plan.source != "tuned" or state[:-2] != self._state[:-2])
        if stale or (plan._provisional and self.settled):
            # A graph that its size class has served is no miss for being used often.
            require = state[2] and (stale or plan.source != "tuned")
            self._plan, self._state = self._look_up(state, require), state
        return self._plan

    def _look_up(self, state: _State, require: bool) -> _core.Plan:
        if self.settled:
            log = _core.default_log_path()
            return _core.look_up(self.workload, *self.where, log, _core.DEFAULT_CALLS, require)
        key = (self.description, self.where, state)
        classes = _size_classes.get(key)
        if classes is None:
            classes = _core.SizeClasses(self.workload, *self.where, require)
            remember(_size_classes, key, classes, 4 * _MOST_KERNELS)
        return classes.look_up(self.workload)


Watcher = Callable[[Kernel], None]


class _Watching(threading.local):
    watcher: Watcher | None = None


# Each hears of a kernel before it runs: the layer at work on this thread, and any `tuning` block.
layer = _Watching()
tuners: list[Watcher] = []


def _state() -> _State:
    log, require, seconds, nanoseconds = _core.log_state()
    return _plans.tuning_runs, log, require and not tuners, seconds, nanoseconds


def run(op: str, fixed: Fixed, settings: Settings, operands: dict[str, Any], **dims: int) -> Any:
    """The operands must be all of one type, and all of NumPy or all of torch."""
    variant = (op, settings, *dims.items())
    if (result := fixed.steady.call(variant, operands, layer.watcher)) is not None:
        return result
    first = next(iter(operands.values()))
    target, threads = _checks.target_of(first), 0
    if target == "cpu" and _checks.is_torch(first):
        threads = sys.modules["torch"].get_num_threads()
    shapes = [(name, operand.shape) for name, operand in operands.items()]
    key = (variant, first.dtype, target, threads, *shapes)
    kernel = fixed.kernels.get(key)
    if kernel is None:
        workload = _core.make_workload(
            op,
            settings=dict(settings),
            graph=fixed.structure,
            structures={},
            operands=fixed.operands | operands,
            dims=dims,
            dtype=_checks.real_type(first.dtype) or "",
            values=None,
            generate_missing=False,
        )
        kernel = Kernel(fixed, workload, target, threads)
        remember(fixed.kernels, key, kernel, _MOST_KERNELS)
    kernel.calls += 1
    for watcher in tuners:
        watcher(kernel)
    if layer.watcher is not None:
        layer.watcher(kernel)
    log_state, plan = _core.log_state(), kernel.plan()
    if kernel.offered_at is not log_state and kernel.settled and not tuners and target == "cpu":
        kernel.offered_at = log_state
        fixed.steady.add(variant, threads, plan, kernel, log_state)
    return plan(**operands)
