"""Any operator as a function, with the gradients that the compiler derives from its text."""

import functools
import os
from pathlib import Path
from typing import Any

import numpy as np

from sptune import _checks, _core, _kernels, _operators, _plans, _spelling
from sptune._fixed import Fixed, by_content, checksum
from sptune._graph import Graph


@_operators._outside_compile
def run(op: _plans.PathLike, graph: Any = None, /, **keywords: Any) -> Any:
    """Applies a ``.sp`` file or a built-in operator, as `spmm` does its own.

    The keywords are its operands (``X=x``), parameters (``reduce="max"``), and any dimensions that
    the operands do not give. Torch tensors give torch tensors, with gradients. Several outputs
    come as a tuple.
    """
    name = os.fspath(op)
    # The text is part of each key, so a file that is edited is compiled again.
    text = Path(name).read_bytes() if os.path.isfile(name) else b""
    name = os.path.abspath(name) if text and name.lower().endswith(".sp") else name
    parameters = _parameters(name, text)

    settings, reals, indices, dims = [], {}, {}, {}
    for key, value in keywords.items():
        if key in parameters:
            settings.append((key, _plans.setting_text(value)))
        elif not (isinstance(value, np.ndarray) or _checks.is_torch(value)):
            if key not in (names := _names(name, text)):
                _spelling.check_keywords(run, [key], names)
            if not isinstance(value, int | np.integer):
                raise TypeError(
                    f"{key} is no parameter of {os.fspath(op)}, so it must be an array or the size "
                    f"of a dimension, not {type(value).__name__}"
                )
            dims[key] = _checks.whole_number(key, value)
        elif "int" in str(value.dtype):
            indices[key] = _checks.integers(key, value)
        else:
            reals[key] = value
    if not reals:
        raise TypeError(f"run needs a real operand of {os.fspath(op)} by name, such as X=x")

    fixed = _fixed(graph, text, indices)
    operands = _operators._reals(**reals)
    if _operators.needs_gradient(name, operands):
        from sptune import _run_gradients  # Imports torch, which the caller evidently has.

        return _run_gradients.record(name, text, fixed, tuple(settings), operands, dims)
    return _kernels.run(name, fixed, tuple(settings), operands, **dims)


@functools.lru_cache(maxsize=256)
def _parameters(op: str, text: bytes) -> list[str]:
    return _core.parameters(op)


@functools.lru_cache(maxsize=256)
def _names(op: str, text: bytes) -> list[str]:
    return _core.parameters(op) + _core.dimensions(op, {}) + _core.array_operands(op, {})[0]


def _fixed(graph: Any, text: bytes, indices: dict[str, Any]) -> Fixed:
    """The graph with these index operands, and with the kernels of this text."""
    key = (text, *((name, checksum(array)) for name, array in indices.items()))

    def make(structure: _core.Structure | None) -> Fixed:
        return Fixed(structure, {name: array.copy() for name, array in indices.items()})

    if graph is None:
        return by_content.find(key, next(iter(indices.values()), None), lambda: make(None))
    own = (graph if isinstance(graph, Graph) else Graph(graph))._fixed
    return own.derive(key, lambda: make(own.structure))
