"""The dense operators, beside torch."""

from collections.abc import Iterator
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from operators.case import Case, DenseBenchmark, Peer, Planner
from operators.matrix import random_reals

# Channels and height of the 3 x 3 layers in ResNet's four stages.
RESNET_LAYERS = ((64, 56), (128, 28), (256, 14), (512, 7))


def gemm(plan: Planner) -> Iterator[Case]:
    for m, n, k in ((1024, 1024, 1024), (20000, 128, 128)):
        a, b = random_reals(m, k), random_reals(k, n)
        peers = [Peer("torch", "mm", partial(torch.mm, a, b))]
        yield Case(f"{m}x{n}x{k}", plan("gemm", None, A=a, B=b), {"A": a, "B": b}, peers)


def zero_pad2d(plan: Planner) -> Iterator[Case]:
    x = random_reals(1, 64, 56, 56)
    peers = [Peer("torch", "pad", lambda: functional.pad(x, (1, 1, 1, 1)))]
    yield Case("64x56x56", plan("zero_pad2d", None, X=x, pad=1), {"X": x}, peers)


def conv2d(plan: Planner) -> Iterator[Case]:
    for channels, size in RESNET_LAYERS:
        x, weight = random_reals(1, channels, size, size), random_reals(channels, channels, 3, 3)
        inputs = {"X": x, "weight": weight}
        peers = [Peer("torch", "conv2d", partial(functional.conv2d, x, weight, padding=1))]
        yield Case(
            f"{channels}x{size}x{size}", plan("conv2d", None, pad=1, **inputs), inputs, peers
        )


def cross_entropy(plan: Planner) -> Iterator[Case]:
    x, target = random_reals(256, 1000), random_reals(256, 1000).softmax(1)
    inputs = {"X": x, "target": target}
    peers = [
        Peer("torch", "cross_entropy", lambda: functional.cross_entropy(x, target)),
        Peer("torch", "log_softmax", lambda: x.log_softmax(1).ravel() @ target.ravel() / -len(x)),
    ]
    yield Case("256x1000", plan("cross_entropy", None, **inputs), inputs, peers)


def lltm(plan: Planner) -> Iterator[Case]:
    batch, features, state, classes = 64, 32, 128, 10
    given = {
        "x": random_reals(batch, features),
        "h": random_reals(batch, state),
        "c": random_reals(batch, state),
        "W": random_reals(3 * state, state + features),
        "bias": random_reals(3 * state),
        "W_out": random_reals(classes, state),
        "bias_out": random_reals(classes),
        "target": random_reals(batch, classes).softmax(1),
    }

    def step() -> tuple[Tensor, ...]:
        gates = functional.linear(torch.cat([given["h"], given["x"]], 1), given["W"], given["bias"])
        admit, emit, candidate = gates.chunk(3, 1)
        c = torch.addcmul(given["c"], functional.elu(candidate), admit.sigmoid())
        h = c.tanh() * emit.sigmoid()
        logits = functional.linear(h, given["W_out"], given["bias_out"])
        return functional.cross_entropy(logits, given["target"]), logits, h, c

    yield Case(
        f"{batch}x{state}", plan("lltm", None, **given), given, [Peer("torch", "eager", step)]
    )


BENCHMARKS: dict[str, DenseBenchmark] = {
    "gemm": gemm,
    "zero_pad2d": zero_pad2d,
    "conv2d": conv2d,
    "cross_entropy": cross_entropy,
    "lltm": lltm,
}
