"""Runs the chosen benchmarks on the chosen graphs, tuning what the log lacks."""

import argparse
import contextlib
import dataclasses
import json
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import torch

import sptune
from operators import attention, dense, products, segments, tables
from operators.case import Case
from operators.clock import keep_freed_memory
from operators.contest import Contest
from operators.dgl_peer import DglProcess
from operators.matrix import Matrix

ON_GRAPHS = products.BENCHMARKS | attention.BENCHMARKS | segments.BENCHMARKS
NAMES = [*ON_GRAPHS, *dense.BENCHMARKS]


class Driver:
    def __init__(self, options: argparse.Namespace, dgl: DglProcess | None) -> None:
        self.options = options
        self.dgl = dgl
        self.results: list[tables.Result] = []
        self.failures: list[str] = []

    def plan(self, op: str, graph: sptune.Graph | None, /, **keywords: Any) -> sptune.Plan:
        keywords |= {"db": self.options.db, "threads": self.options.threads}
        if self.options.tune != "more":
            found = sptune.plan(op, graph, **keywords)
            if found.source == "tuned" or self.options.tune == "never":
                return found
        sptune.tune(op, graph, seconds=self.options.seconds, **keywords)
        return sptune.plan(op, graph, **keywords)

    def run(self, names: list[str]) -> None:
        on_graphs = [name for name in names if name in ON_GRAPHS]
        for source in self.options.graphs if on_graphs else []:
            matrix = Matrix.load(source)
            graph = source if source.startswith("gen:") else Path(source).stem
            for name in on_graphs:
                benchmark = ON_GRAPHS[name]
                widths = (self.options.widths or benchmark.widths) if benchmark.widths else [1]
                for width in widths:
                    self.measure(name, graph, partial(benchmark.cases, self.plan, matrix, width))
        for name in names:
            if name in dense.BENCHMARKS:
                self.measure(name, "", partial(dense.BENCHMARKS[name], self.plan))

    def measure(self, name: str, graph: str, cases: Callable[[], Iterator[Case]]) -> None:
        """A failure is noted and the run goes on, as the other cases have taken long to tune."""
        torch.manual_seed(0)
        try:
            for case in cases():
                plan = case.plan
                timings = Contest(case, self.dgl).run(self.options.rounds)
                facts = (plan.source, plan.schedule, plan.pack_seconds, plan.packed_bytes)
                result = tables.Result(name, graph, case.label, *facts, timings)
                self.results.append(result)
                self.options.json.write_text(json.dumps(self.results, default=dataclasses.asdict))
                times = (f"{t.library} {1e6 * t.seconds:.0f}" for t in timings if t.samples)
                print(f"{name} {result.name}, µs: {', '.join(times)}", file=sys.stderr)
        except (ValueError, RuntimeError, OSError) as error:
            self.failures.append(f"{name} {graph} FAILED: {error}")
            print(self.failures[-1], file=sys.stderr)


def run(options: argparse.Namespace) -> int:
    names = options.ops or NAMES
    if options.list:
        print("\n".join(NAMES))
        return 0
    if unknown := [name for name in names if name not in NAMES]:
        print(f"no benchmark '{unknown[0]}'; there are {', '.join(NAMES)}", file=sys.stderr)
        return 2

    keep_freed_memory()
    warnings.filterwarnings("ignore", "Sparse ")
    with contextlib.ExitStack() as stack, torch.no_grad():
        dgl = None
        if options.dgl_python:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            dgl = stack.enter_context(contextlib.closing(DglProcess(options.dgl_python, folder)))
        driver = Driver(options, dgl)
        driver.run(names)

    print(f"torch {torch.__version__}, {options.threads} threads. {tables.LEGEND}")
    by_name = ([result for result in driver.results if result.benchmark == name] for name in names)
    measured = [results for results in by_name if results]
    summaries = (tables.overview(measured), tables.worst_cases(driver.results))
    print("", *map(tables.table, measured), *summaries, sep="\n\n")
    for failure in driver.failures:
        print(f"\n{failure}")
    return 1 if driver.failures else 0
