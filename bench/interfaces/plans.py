"""Every operator's plan through every interface, each beside its call with torch tensors."""

import argparse
import ctypes
import itertools
import json
import math
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse
import sptune_bench_library
import torch
from operators import dense
from operators.case import Case
from operators.clock import seconds_a_call
from operators.contest import TURN_SECONDS, check
from operators.driver import ON_GRAPHS, Driver
from operators.matrix import Matrix

import sptune

COLUMNS = ["Case", "torch, µs", "NumPy", "`out=`", "C++", "Export", "`run`, call", "`run`, ms"]
# These repeat an operator that is there already.
VARIANTS = ("spmm_widths", "spmm_sum", "spmm_mean", "spmm_bf16")
DRAWS = 8

_LOOP = """#include "timed.h"
static timed_plan plan;
const char* open_plan(const char* path) {{ return timed_open(&plan, path); }}
void repeat(long calls, float** at) {{ while (calls-- > 0) timed_run(&plan, {operands}); }}
"""

Repeat = Callable[[int], object]


def save_graph(graph: sptune.Graph, path: Path) -> str:
    """In the caller's order. Three axes go to a .tns file, and blocks to a BSR matrix."""
    axes, values = graph.coordinates(), graph.values()
    values = np.ones(graph.nnz, np.float32) if values is None else values
    if len(axes) == 3:
        np.savetxt(path := path.with_suffix(".tns"), np.c_[np.array(axes).T + 1, values], "%.9g")
        return str(path)
    if values.ndim == 1:
        matrix = scipy.sparse.coo_array((values, axes), graph.shape)
    else:
        offsets = np.searchsorted(axes[0], np.arange(graph.shape[0] + 1))
        shape = np.multiply(graph.shape, values.shape[1:])
        matrix = scipy.sparse.bsr_array((values, axes[1], offsets), tuple(shape))
    scipy.sparse.save_npz(path := path.with_suffix(".npz"), matrix, compressed=False)
    return str(path)


def fills_its_shape(asked: tuple[Any, ...]) -> bool:
    _, graph, keywords = asked
    graphs = [one for one in (graph, *keywords.values()) if isinstance(one, sptune.Graph)]
    return all(
        len(one.shape) == 2 or tuple(np.max(one.coordinates(), axis=1) + 1) == one.shape
        for one in graphs
    )


class Workload:
    """What a case asked `sptune.plan` for, as files and words."""

    def __init__(self, case: Case, asked: tuple[Any, ...], folder: Path, command: Path) -> None:
        self.op, graph, keywords = asked
        self.plan, self.folder, self.command = case.plan, folder, command
        self.inputs = {name: case.inputs[name].numpy() for name in self.plan.inputs}
        self.indices, self.settings, self.graphs = {}, {}, {}
        for name, value in {"": graph, **keywords}.items():
            if isinstance(value, sptune.Graph):
                self.graphs[name] = save_graph(value, folder / f"graph-{name}")
            elif torch.is_tensor(value) and not value.is_floating_point():
                self.indices[name] = value.numpy()
            elif isinstance(value, str | int | float) and name not in self.plan.dims:
                self.settings[name] = str(value)
        self.blocks = {}  # The library reads a BSR file as its elements.
        if graph is not None and np.ndim(values := graph.values()) > 1:
            rows, columns = np.array(graph.coordinates(), np.int64)
            self.blocks = {"rows": rows, "columns": columns, "values": values}
        self.per_call = bool({"A", "T"} & set(self.inputs)) and graph is not None

    def new_outputs(self) -> dict[str, Any]:
        return {name: torch.empty(shape).numpy() for name, shape in self.plan.outputs.items()}

    def verb(self, verb: str, *more: str) -> Any:
        words = [self.command, verb, self.op, *filter(None, [self.graphs.get("")]), "--json"]
        (self.folder / "schedule").write_text(self.plan.schedule)
        words += ["--schedule", self.folder / "schedule", *more]
        for name, array in (self.inputs | self.indices).items():
            if not (file := self.folder / f"{name}.npy").exists():
                np.save(file, array)
            words += ["--in", f"{name}={file}"]
        words += [f"--in={name}={file}" for name, file in self.graphs.items() if name]
        words += [f"--set={name}={value}" for name, value in self.settings.items()]
        words += [f"--dim={name}={size}" for name, size in self.plan.dims.items()]
        done = subprocess.run(words, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise RuntimeError(done.stderr)
        return json.loads(done.stdout)

    def in_library(self, outputs: dict[str, Any]) -> Repeat:
        arrays = (self.indices, self.inputs, outputs, self.blocks)
        bound = sptune_bench_library.bind(
            self.op, self.graphs, self.plan.dims, self.settings, self.per_call, *arrays
        )
        assert bound.schedule() == self.plan.schedule
        return bound.repeat

    def exported(self, outputs: dict[str, Any]) -> Repeat:
        self.verb("export", "--name", "timed", "-o", str(self.folder))
        arrays = [*self.inputs.values(), *outputs.values()]
        operands = ", ".join(f"at[{k}]" for k in range(len(arrays)))
        (self.folder / "loop.c").write_text(_LOOP.format(operands=operands))
        words = "cc -O2 -fopenmp -shared -fPIC -o loop.so loop.c timed.o -lm"
        subprocess.run(words.split(), cwd=self.folder, check=True)
        loop = ctypes.CDLL(str(self.folder / "loop.so"))
        assert not loop.open_plan(bytes(self.folder / "timed.graph"))
        pointers = (ctypes.c_void_p * len(arrays))(*(array.ctypes.data for array in arrays))
        return lambda calls: loop.repeat(ctypes.c_long(calls), pointers)

    def from_command(self, expected: tuple[Any, ...]) -> tuple[float, float]:
        """The seconds of its one call, and of the whole process."""
        files = {name: self.folder / f"{name}-out.npy" for name in self.plan.outputs}
        start = time.perf_counter()
        told = self.verb("run", *(f"--out={name}={file}" for name, file in files.items()))
        seconds = time.perf_counter() - start
        check("The command", tuple(map(np.load, files.values())), expected)
        return told["first_call_us"] / 1e6, seconds


def compare(case: Case, workload: Workload, rounds: int) -> list[str]:
    def in_python(call: Callable[[], object]) -> Repeat:
        return lambda calls: seconds_a_call(call, calls, warm_up=False)

    plan, kept = case.plan, workload.new_outputs()
    expected = plan(**case.inputs, out=tuple(workload.new_outputs().values()))
    doors: list[Repeat | None] = [
        in_python(partial(plan, **case.inputs)),
        in_python(partial(plan, **workload.inputs)),
        in_python(partial(plan, **workload.inputs, out=tuple(kept.values()))),
    ]
    for bind in (workload.in_library, workload.exported):
        try:
            repeat = bind(kept)
        except RuntimeError as refusal:
            print(f"{workload.op}: {refusal}", file=sys.stderr)
            doors.append(None)
            continue
        for array in kept.values():
            array.fill(np.nan)
        repeat(1)
        check(bind.__name__, tuple(kept.values()), expected)
        doors.append(repeat)

    calls = math.ceil(TURN_SECONDS / seconds_a_call(partial(plan, **case.inputs), 3, True))
    timed = [partial(repeat, calls) for repeat in doors if repeat]
    turns = [[seconds_a_call(turn, 1, True) / calls for turn in timed] for _ in range(rounds)]
    seconds = iter(np.median(turns, axis=0))
    base = next(seconds)
    ratios = [f"{base / next(seconds):.2f}" if repeat else "" for repeat in doors[1:]]
    call, whole = np.median([workload.from_command(expected) for _ in range(3)], axis=0)
    return [f"{1e6 * base:.1f}", *ratios, f"{base / call:.2f}", f"{1e3 * whole:.0f}"]


def measure(options: argparse.Namespace) -> Iterator[list[str]]:
    driver, asked = Driver(options, None), {}

    def planner(op: str, graph: Any, /, **keywords: Any) -> sptune.Plan:
        plan = driver.plan(op, graph, **keywords)
        asked[plan] = (op, graph, keywords)
        return plan

    benchmarks = {
        f"{Path(source).stem} {name}": partial(
            benchmark.cases, planner, matrix, [*(options.widths or benchmark.widths), 1][0]
        )
        for source in options.graphs
        for matrix in [Matrix.load(source)]
        for name, benchmark in ON_GRAPHS.items()
        if name not in VARIANTS
    } | {name: partial(cases, planner) for name, cases in dense.BENCHMARKS.items()}
    for name, cases in benchmarks.items():
        # Further levels are drawn at random, and a .tns file takes its shape from its entries.
        draws = (case for _ in range(DRAWS) for case in itertools.islice(cases(), 1))
        for case in itertools.islice((c for c in draws if fills_its_shape(asked[c.plan])), 1):
            with tempfile.TemporaryDirectory() as folder:
                command = options.build / "bin" / "sptune"
                workload = Workload(case, asked[case.plan], Path(folder), command)
                yield [f"{name} {case.label}", *compare(case, workload, options.rounds)]
        asked.clear()
