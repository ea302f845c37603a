"""Calls a plan for a GPU with the memory and the stream of the caller's library."""

import sys
from typing import Any

from sptune import _checks, _core

_TORCH_TYPES = {"f32": "float32", "f64": "float64", "bf16": "bfloat16", "f16": "float16"}


def call(plan: _core.Plan, out: Any, operands: dict[str, Any]) -> Any:
    """Other libraries' DLPack arrays need `out`, and run on `stream=` or the default stream."""
    stream = None if "stream" in plan.inputs else operands.pop("stream", None)
    given = [*operands.values(), *(out if isinstance(out, tuple) else [out])]
    if stream is None and any(_checks.is_torch(array) and array.is_cuda for array in given):
        torch = sys.modules["torch"]
        # Torch orders copies and the reuse of memory on this stream only, so another gets neither.
        stream = torch.cuda.current_stream(plan.target).cuda_stream
        operands = {
            name: array.contiguous() if _checks.is_torch(array) else array
            for name, array in operands.items()
        }
        if out is None:
            dtype = getattr(torch, _TORCH_TYPES[plan.dtype])
            shapes = plan.outputs.values()
            out = tuple(torch.empty(shape, dtype=dtype, device=plan.target) for shape in shapes)
            out = out[0] if len(out) == 1 else out
    elif out is None:
        wanted = "torch tensors on it, or else out=" if stream is None else "out= with stream="
        raise ValueError(f"a plan for {plan.target} needs {wanted}")
    plan._queue(operands, out, _checks.whole_number("stream", stream or 0, most=2**64 - 1))
    return out
