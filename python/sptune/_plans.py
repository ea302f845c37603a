"""From an operator's name and keywords to a workload, and from there to a plan or a tuning run."""

import contextlib
import os
from pathlib import Path
from typing import Any, Literal

import numpy as np

from sptune import _checks, _core, _spelling
from sptune._graph import Graph

PathLike = str | os.PathLike[str]
Values = Literal["none", "fixed", "call"]

_MAX_COUNT = 2**63 - 1

tuning_runs = 0


def plan(
    op: PathLike,
    graph: Any = None,
    /,
    *,
    dtype: Any = None,
    values: Values | None = None,
    target: Any = None,
    threads: int | None = None,
    db: PathLike | None = None,
    calls: int = _core.DEFAULT_CALLS,
    schedule: str | None = None,
    **keywords: Any,
) -> _core.Plan:
    """Compiles the best schedule that the log knows, or else `schedule`. Never tunes.

    `op` is a built-in name or a ``.sp`` file, and `graph` a `Graph` or what makes one. Other
    keywords are the operator's dimensions (``F=128``), its parameters (``reduce="max"``) and its
    operands. Index operands, offsets and further graphs are fixed with the plan; of any other
    array, only the shape and type are used. `values` says whether the graph's values are absent,
    fixed or given with each call, and `calls` how many calls will share the cost of packing.
    """
    where = (_take_target(target, keywords), _threads(threads))
    workload = _workload(op, _as_graph(graph), dtype, values, keywords, generate_missing=False)
    if schedule is None:
        require = _core.tuned_is_required()
        return _core.look_up(workload, *where, _log(db), _calls(calls), require)
    if not isinstance(schedule, str):
        raise TypeError(f"schedule must be text, not {type(schedule).__name__}")
    return _core.apply_schedule(workload, *where, schedule)


def tune(
    op: PathLike,
    graph: Any = None,
    /,
    *,
    dtype: Any = None,
    values: Values | None = None,
    target: Any = None,
    threads: int | None = None,
    db: PathLike | None = None,
    calls: int = _core.DEFAULT_CALLS,
    seconds: float | None = None,
    trials: int | None = None,
    strategy: str = "walker",
    seed: int = 0,
    progress: bool = False,
    **keywords: Any,
) -> _core.TuneResult:
    """Searches for the fastest schedule of what `plan` would build, and logs every trial.

    It stops at `seconds` or `trials`, or with neither when it has converged. Trials run in other
    processes, on generated data.
    """
    graph = _as_graph(graph)
    target = _take_target(target, keywords)
    return search(
        _workload(op, graph, dtype, values, keywords, generate_missing=True),
        graph_name="" if graph is None else graph.name,
        target=target,
        threads=_threads(threads),
        db=db,
        calls=calls,
        **search_options(seconds, trials, strategy, seed, progress),
    )


def search_options(
    seconds: float | None, trials: int | None, strategy: str, seed: int, progress: bool
) -> dict[str, Any]:
    seconds = None if seconds is None else float(seconds)
    _core.check_search(seconds, str(strategy))
    return {
        "seconds": seconds,
        "trials": None if trials is None else _checks.whole_number("trials", trials, least=1),
        "strategy": str(strategy),
        "seed": _checks.whole_number("seed", seed, most=_MAX_COUNT),
        "progress": bool(progress),
    }


def search(
    workload: _core.Workload,
    *,
    db: PathLike | None = None,
    calls: int = _core.DEFAULT_CALLS,
    size_class: bool = False,
    **options: Any,
) -> _core.TuneResult:
    global tuning_runs
    with contextlib.suppress(ImportError):  # Only a wheel has it, and only a wheel needs it.
        from _sptune_command import expose_libtorch

        expose_libtorch()
    try:
        return _core.tune(
            workload,
            db=_log(db),
            calls=1 if size_class else _calls(calls),
            size_class=size_class,
            programs=Path(_core.__file__).parent / "bin",
            **options,
        )
    finally:
        tuning_runs += 1
        _core.forget_log_state()


def setting_text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _as_graph(graph: Any) -> Graph | None:
    return graph if graph is None or isinstance(graph, Graph) else Graph(graph)


def _take_target(target: Any, keywords: dict[str, Any]) -> str:
    """That asked for, else the GPU of an operand, else the CPU.

    An array is the operator's own operand of that name, and joins `keywords`.
    """
    if hasattr(target, "shape"):
        keywords["target"] = target
    elif target is not None:
        return str(target)
    return max(map(_checks.target_of, keywords.values()), default="cpu")


def _threads(threads: int | None) -> int:
    return 0 if threads is None else _checks.whole_number("threads", threads, least=1)


def _calls(calls: int) -> int:
    return _checks.whole_number("calls", calls, least=1, most=_MAX_COUNT)


def _log(db: PathLike | None) -> str:
    return _core.default_log_path() if db is None else os.fspath(db)


def _values_kind(values: Values | None) -> _core.ValuesKind | None:
    if values is None:
        return None
    if not isinstance(values, str):
        raise TypeError(f"values must be 'none', 'fixed' or 'call', not {type(values).__name__}")
    if values not in _core.ValuesKind.__members__:
        raise ValueError(f"values must be 'none', 'fixed' or 'call', not {values!r}")
    return _core.ValuesKind[values]


def _dtype(dtype: Any, operands: dict[str, Any]) -> str:
    """The type asked for, else that of the first real operand, else f32."""
    if dtype is None:
        real_types = (_checks.real_type(operand.dtype) for operand in operands.values())
        return next(filter(None, real_types), "f32")
    if name := _checks.real_type(dtype):
        return name
    raise ValueError(f"dtype must be f32, f64, bf16 or f16, not {dtype}")


def _workload(
    op: PathLike,
    graph: Graph | None,
    dtype: Any,
    values: Values | None,
    keywords: dict[str, Any],
    generate_missing: bool,
) -> _core.Workload:
    parameters = _core.parameters(os.fspath(op))
    settings, structures, operands, numbers, dims = {}, {}, {}, {}, {}
    for name, value in keywords.items():
        if isinstance(value, Graph):
            structures[name] = value._structure
        elif _checks.is_torch(value):
            kept = values == "fixed" or not value.is_floating_point()
            operands[name] = value.cpu() if kept else value
        elif isinstance(value, np.ndarray | list):
            operands[name] = np.asarray(value) if isinstance(value, list) else value
        elif name in parameters or name == _core.GRADIENT:
            settings[name] = setting_text(value)
        else:
            numbers[name] = value
    if numbers:
        known = parameters + _core.dimensions(os.fspath(op), settings)
        unknown = [name for name in numbers if name not in known]
        if unknown:
            _spelling.check_keywords(tune if generate_missing else plan, unknown, known)
    for name, value in numbers.items():
        if not isinstance(value, int | np.integer):
            raise TypeError(
                f"{name}={value!r} is not a whole number, an array or a Graph, nor a parameter "
                f"of {op} (which has {', '.join(parameters) or 'none'})"
            )
        dims[name] = _checks.whole_number(name, value, most=_MAX_COUNT)
    return _core.make_workload(
        os.fspath(op),
        settings=settings,
        graph=None if graph is None else graph._structure,
        structures=structures,
        operands=operands,
        dims=dims,
        dtype=_dtype(dtype, operands),
        values=_values_kind(values),
        generate_missing=generate_missing,
    )
