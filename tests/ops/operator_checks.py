"""Small operands, references in PyTorch, and the running of a plan on them."""

import math

import pytest
import torch

import sptune

TOLERANCE = {torch.float64: 1e-11, torch.float32: 3e-5, torch.float16: 2e-3, torch.bfloat16: 2e-2}
REDUCERS = ["sum", "mean", "max", "min"]
M, N, E = 23, 17, 150

in_every_type = pytest.mark.parametrize("dtype", list(TOLERANCE), ids=str)


def reals(*shape, dtype=torch.float64):
    """In f64, but exact in `dtype`."""
    return torch.randn(shape, dtype=torch.float64).to(dtype).double()


class Entries:
    """Random entries in no order, with duplicates, a hub, and empty first and last rows."""

    def __init__(self, shape=(M, N), count=E):
        self.shape = shape
        self.at = [torch.randint(extent, (count,)) for extent in shape]
        self.at[0] = torch.randint(1, shape[0] - 1, (count,))
        self.at[0][::3] = shape[0] // 2
        for axis in self.at:
            axis[-5:] = axis[:5]
        self.row, self.col = self.at[-2:]

    def graph(self, values=None):
        return sptune.Graph.from_coordinates(self.shape, self.at, values)

    def dense(self, values):
        zeros = torch.zeros(self.shape + values.shape[1:], dtype=values.dtype)
        return zeros.index_put(tuple(self.at), values, accumulate=True)


def reduce_rows(messages, row, rows, reduce="sum"):
    index = row.view(-1, *[1] * (messages.ndim - 1)).expand_as(messages)
    zeros = messages.new_zeros(rows, *messages.shape[1:])
    name = {"max": "amax", "min": "amin"}.get(reduce, reduce)
    return zeros.scatter_reduce(0, index, messages, name, include_self=False)


def softmax_rows(scores, row):
    weights = torch.empty_like(scores)
    for i in row.unique():
        weights[row == i] = scores[row == i].softmax(0)
    return weights


def run(op, graph=None, /, dtype=torch.float64, **keywords):
    """Calls a new plan on outputs that are full of NaN."""
    for name, value in keywords.items():
        if torch.is_tensor(value) and value.dtype == torch.float64:
            keywords[name] = value.to(dtype)
    plan = sptune.plan(op, graph, dtype=dtype, **keywords)
    outputs = tuple(torch.full(shape, math.nan, dtype=dtype) for shape in plan.outputs.values())
    plan(**{name: keywords[name] for name in plan.inputs}, out=outputs)
    return outputs[0] if len(outputs) == 1 else outputs


def check(result, expected):
    expected = torch.as_tensor(expected, dtype=torch.float64)
    tolerance = TOLERANCE[result.dtype]
    torch.testing.assert_close(
        result.double(), expected, rtol=tolerance, atol=tolerance, equal_nan=True
    )
