"""The operators as functions: NumPy in gives NumPy out, and torch gives torch, with gradients.

Operands of several real types are converted to the widest. Edge data is in the caller's order.
Each function first asks the steady plans, which give None unless the call is like many before it.
"""

import functools
import math
import sys
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec, TypeVar

import numpy as np

from sptune import _checks, _kernels, _spelling
from sptune._fixed import Fixed, by_content, checksum, index_array
from sptune._graph import Graph

# A NumPy array or a torch tensor, which cannot be named without importing torch.
Array = Any
Result = TypeVar("Result")
Arguments = ParamSpec("Arguments")


def _outside_compile(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """`torch.compile` ends its graph before the function, and begins another after it."""

    @functools.wraps(function)
    def wrapper(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        torch = sys.modules.get("torch")
        compiling = torch is not None and torch.compiler.is_compiling()
        run = torch.compiler.disable(function) if torch and compiling else function
        try:
            return run(*args, **kwargs)
        except TypeError:
            _spelling.check_keywords(function, kwargs)
            raise

    return wrapper


@_outside_compile
def spmm(graph: Any, x: Array, reduce: str = "sum", values: Any = None) -> Array:
    """``y[i] = reduce(A[i, j] * x[j])`` over the entries of row i; an empty row gives 0.

    `reduce` is sum, mean, max or min. `values` takes the place of the graph's own: ``[E]``, or
    ``[E, H]`` for an `x` of shape ``[N, H, ...]``.
    """
    return reduce_neighbours(_matrix(graph), x, reduce, values)


def reduce_neighbours(
    fixed: Fixed, x: Any, reduce: str, values: Any = None, ties: str = "first"
) -> Any:
    variant = ("spmm", (("reduce", reduce),))
    if (y := fixed.steady.call(variant, {"X": x, "A": values}, _kernels.layer.watcher)) is not None:
        return y
    operands = _reals(x=x, values=values)
    x, values = operands["x"], operands.get("values")
    value_shape = fixed.matrix.value_shape if values is None else values.shape
    if values is not None and (values.ndim not in (1, 2) or len(values) != fixed.matrix.entries):
        raise ValueError(
            f"values has shape {list(values.shape)}, but must be [E] or [E, H] for the "
            f"E = {fixed.matrix.entries} entries of the graph"
        )
    _check_rows("x", x, fixed, axis=1)
    heads = tuple(value_shape[1:2]) if math.prod(value_shape[1:]) != 1 else ()
    if tuple(x.shape[1 : 1 + len(heads)]) != heads:
        raise ValueError(
            f"the values have shape {list(value_shape)}, so x must have {heads[0]} heads on "
            f"axis 1, but its shape is {list(x.shape)}"
        )
    folded = (x.shape[0], *heads, math.prod(x.shape[1 + len(heads) :]))
    operands = {"X": x if x.ndim == 1 and values is None else shaped(x, folded)}
    if values is not None:
        operands["A"] = shaped(values, (values.shape[0], *heads))
    y = apply("spmm", fixed, (("reduce", _reducer(reduce)),), operands, ties=ties)
    return shaped(y, (y.shape[0], *x.shape[1:]))


@_outside_compile
def sddmm(graph: Any, u: Array, v: Array) -> Array:
    """``e[edge] = u[row] . v[column]``, of ``[nodes, F]`` or for each head of ``[nodes, H, F]``."""
    fixed = _matrix(graph)
    if (e := fixed.steady.call(("sddmm", ()), {"U": u, "V": v})) is not None:
        return e
    given = _reals(u=u, v=v)
    _check_rows("u", given["u"], fixed, axis=0)
    _check_rows("v", given["v"], fixed, axis=1)
    return apply("sddmm", fixed, (), {"U": given["u"], "V": given["v"]})


@_outside_compile
def edge_softmax(graph: Any, e: Array) -> Array:
    """Softmax of ``[E]`` or ``[E, H]`` over the entries of each row."""
    fixed = _matrix(graph)
    p = fixed.steady.call(("edge_softmax", ()), {"E": e})
    return apply("edge_softmax", fixed, (), {"E": _reals(e=e)["e"]}) if p is None else p


@_outside_compile
def attention(graph: Any, q: Array, k: Array, v: Array, dropout: float = 0.0) -> Array:
    """Scaled dot-product attention of each row over its entries, on ``[nodes, heads, width]``.

    `dropout` is the chance that a weight is dropped, drawn from torch's or NumPy's global seed.
    """
    fixed = _matrix(graph)
    y = None if dropout != 0 else fixed.steady.call(("attention", ()), {"Q": q, "K": k, "V": v})
    return attend(fixed, q, k, v, dropout) if y is None else y


def attend(fixed: Fixed, q: Any, k: Any, v: Any, dropout: float) -> Any:
    operands = {name.upper(): operand for name, operand in _reals(q=q, k=k, v=v).items()}
    return apply("attention", fixed, _add_mask(operands, fixed, dropout), operands)


@_outside_compile
def gat(
    graph: Any,
    x: Array,
    source_score: Array,
    target_score: Array,
    negative_slope: float = 0.2,
    dropout: float = 0.0,
) -> Array:
    """`attention` to `x` with the score ``leaky_relu(source_score[j] + target_score[i])``.

    `x` is ``[nodes, heads, width]``, and the scores are ``[nodes, heads]``.
    """
    fixed = _matrix(graph)
    operands = {"X": x, "source_score": source_score, "target_score": target_score}
    variant = ("gat", _slope(negative_slope))
    if dropout == 0 and (y := fixed.steady.call(variant, operands)) is not None:
        return y
    return attend_by_scores(fixed, x, source_score, target_score, negative_slope, dropout)


def attend_by_scores(
    fixed: Fixed, x: Any, source_score: Any, target_score: Any, slope: float, dropout: float
) -> Any:
    operands = _reals(x=x, source_score=source_score, target_score=target_score)
    operands = {"X": operands.pop("x"), **operands}
    settings = (*_slope(slope), *_add_mask(operands, fixed, dropout))
    return apply("gat", fixed, settings, operands)


@_outside_compile
def rgcn(graph: Any, edge_type: Any, x: Array, weight: Array) -> Array:
    """``y[i] = sum(A[i, j] * x[j] @ weight[edge_type[edge]])``, with ``[relations, in, out]``."""
    typed = _matrix(graph).typed(edge_type)
    y = typed.steady.call(("rgcn", ()), {"X": x, "W": weight})
    return relate(typed, x, weight) if y is None else y


def relate(typed: Fixed, x: Any, weight: Any) -> Any:
    given = _reals(x=x, weight=weight)
    relations = given["weight"].shape[0] if given["weight"].ndim else 0
    project = projects(typed.matrix.shape, typed.matrix.entries, relations)
    settings = (("project", "true"),) if project else ()
    return apply("rgcn", typed, settings, {"X": given["x"], "W": given["weight"]})


def projects(shape: Sequence[int], entries: int, relations: int) -> bool:
    """Whether rgcn has fewer products with a matrix if it takes them for the sources."""
    return 3 * shape[1] * relations <= 2 * min(entries, shape[0] * relations)


@_outside_compile
def segment_reduce(x: Array, offsets: Any, reduce: str = "sum") -> Array:
    """Reduces ``x[offsets[i]:offsets[i + 1]]`` for each i; an empty segment gives 0."""
    fixed, settings = _indices("offsets", offsets), (("reduce", _reducer(reduce)),)
    if (y := fixed.steady.call(("segment_reduce", settings), {"X": x})) is not None:
        return y
    rows = _reals(x=x)["x"]
    if rows.ndim == 0:
        raise ValueError("x is a scalar, but must have an axis for the segments to cut")
    folded = rows if rows.ndim <= 2 else rows.reshape(len(rows), math.prod(rows.shape[1:]))
    y = apply("segment_reduce", fixed, settings, {"X": folded})
    return shaped(y, (y.shape[0], *rows.shape[1:]))


@_outside_compile
def scatter_nd(data: Array, indices: Any, updates: Array, mode: str = "add") -> Array:
    """A copy of `data` with `updates` applied at `indices`, whose first axis is the index tuple.

    `mode` is update (the last one wins), add, mul, min or max. The first two have gradients.
    """
    fixed, settings = _indices("indices", indices), (("mode", str(mode)),)
    y = fixed.steady.call(("scatter_nd", settings), {"data": data, "updates": updates})
    if y is not None:
        return y
    return apply("scatter_nd", fixed, settings, _reals(data=data, updates=updates))


def apply(
    op: str,
    fixed: Fixed,
    settings: _kernels.Settings,
    operands: dict[str, Any],
    ties: str = "first",
    **dims: int,
) -> Any:
    """Runs the operator, and records it for autograd if an operand needs that."""
    if needs_gradient(op, operands):
        return _recorder()(op, fixed, settings, operands, ties, dims)
    return _kernels.run(op, fixed, settings, operands, **dims)


def needs_gradient(op: str, operands: dict[str, Any]) -> bool:
    """The operands must be all of NumPy or all of torch."""
    for operand in operands.values():
        if isinstance(operand, np.ndarray):
            return False
        if active := _checks.transformation():
            raise NotImplementedError(f"{active} this call of {op}, and cannot see into its kernel")
        if operand.requires_grad:
            return bool(sys.modules["torch"].is_grad_enabled())
    return False


@functools.cache
def _recorder() -> Callable[..., Any]:
    from sptune import _gradients  # Imports torch, which the caller evidently has.

    return _gradients.record


def _matrix(graph: Any) -> Fixed:
    fixed = (graph if isinstance(graph, Graph) else Graph(graph))._fixed
    if fixed.matrix.rank != 2:
        raise ValueError(f"the graph has shape {fixed.matrix.shape}, but must be a matrix")
    return fixed


def _indices(name: str, given: Any) -> Fixed:
    array = index_array(name, given)
    return by_content.find(
        (name, checksum(array)),
        given,
        lambda: Fixed(None, {name: _checks.integers(name, array).copy()}),
    )


def _slope(slope: float) -> _kernels.Settings:
    return (("negative_slope", repr(float(slope))),)


def _reducer(reduce: str) -> str:
    if reduce not in ("sum", "mean", "max", "min"):
        raise ValueError(f"reduce must be 'sum', 'mean', 'max' or 'min', not {reduce!r}")
    return reduce


def _check_rows(name: str, array: Any, fixed: Fixed, axis: int) -> None:
    count = fixed.matrix.shape[axis]
    if array.ndim == 0 or array.shape[0] != count:
        raise ValueError(
            f"{name} has shape {list(array.shape)}, but the graph has {count} "
            f"{('rows', 'columns')[axis]}"
        )


def shaped(array: Any, shape: tuple[int, ...]) -> Any:
    return array if array.shape == shape else array.reshape(shape)


def _reals(**given: Any) -> dict[str, Any]:
    """The operands in one type, and as torch tensors if any is one. Only `values` may be None."""
    if given.get("values", 0) is None:
        del given["values"]
    dtypes = set()
    for name, operand in given.items():
        if not (isinstance(operand, np.ndarray) or _checks.is_torch(operand)):
            raise TypeError(
                f"{name} must be a NumPy array or a torch tensor, not {type(operand).__name__}"
            )
        if _checks.real_type(operand.dtype) is None:
            raise TypeError(f"{name} must be of f32, f64, bf16 or f16, not {operand.dtype}")
        dtypes.add(operand.dtype)
    if len(dtypes) == 1:
        return given
    if not any(map(_checks.is_torch, given.values())):
        widest = np.result_type(*given.values())
        return {name: operand.astype(widest, copy=False) for name, operand in given.items()}
    torch = sys.modules["torch"]
    tensors = {
        name: operand if _checks.is_torch(operand) else torch.from_numpy(operand.copy())
        for name, operand in given.items()
    }
    widest = functools.reduce(torch.promote_types, (tensor.dtype for tensor in tensors.values()))
    return {name: tensor.to(widest) for name, tensor in tensors.items()}


def _add_mask(operands: dict[str, Any], fixed: Fixed, dropout: float) -> _kernels.Settings:
    """Draws as torch's dropout of the weights would, and so drops the same ones."""
    if not 0 <= dropout <= 1:
        raise ValueError(f"dropout must be from 0 to 1, not {dropout}")
    if dropout == 0:
        return ()
    like = next(iter(operands.values()))
    shape = (fixed.matrix.entries, *like.shape[1:-1])
    if _checks.is_torch(like):
        dropped = sys.modules["torch"].nn.functional.dropout
        operands["mask"] = dropped(like.new_ones(shape), dropout, inplace=True)
    else:
        scale = 0 if dropout == 1 else 1 / (1 - dropout)
        operands["mask"] = ((np.random.random(shape) >= dropout) * scale).astype(like.dtype)
    return (("dropout", "true"),)
