"""Tuning, checking and timing of steps that take turns."""

import argparse
import ctypes
import statistics
import time
from collections.abc import Callable, Iterable

import torch

import sptune

# A forward and a backward pass, which gives the output and the gradients.
Step = Callable[[], list[torch.Tensor]]


def tune(options: argparse.Namespace, step: Callable[[], object]) -> None:
    if options.tune != "never":
        with sptune.tuning(options.seconds):
            step()


def check(ours: list[torch.Tensor], theirs: list[torch.Tensor]) -> None:
    """To a thousandth of each tensor's largest element; some gradients are 0 but for rounding."""
    for one, other in zip(ours, theirs, strict=True):
        torch.testing.assert_close(one, other, rtol=0, atol=1e-3 * max(other.abs().max().item(), 1))


def trim_heap() -> None:
    ctypes.CDLL(None).malloc_trim(0)


def median_seconds(steps: dict[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """Each turn returns what the last rival freed, then warms malloc with an untimed step."""
    times: dict[str, list[float]] = {name: [] for name in steps}
    for _ in range(rounds):
        for name, step in steps.items():
            trim_heap()
            step()
            start = time.perf_counter()
            step()
            times[name].append(time.perf_counter() - start)
    return {name: statistics.median(seconds) for name, seconds in times.items()}


def print_table(title: str, columns: list[str], rows: Iterable[list[str]]) -> None:
    print(f"## {title}\n\n| {' | '.join(columns)} |\n|---|{'--:|' * (len(columns) - 1)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
    print()
