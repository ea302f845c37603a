"""Runs the chosen benchmarks on each graph."""

import argparse
import itertools
import os
import sys

from layers import full_batch, mini_batch, start_up
from layers.turns import print_table

NAMES = [*full_batch.LAYERS, "mini-batch", "start-up"]


def run(options: argparse.Namespace) -> int:
    chosen = options.ops or NAMES
    if options.list or not set(chosen) <= set(NAMES):
        print(*NAMES, sep="\n", file=sys.stdout if options.list else sys.stderr)
        return 0 if options.list else 2
    os.environ["SPTUNE_DB"] = options.db
    if layers := [name for name in chosen if name in full_batch.LAYERS]:
        rows = (
            full_batch.measure(name, graph, width, options)
            for name, graph in itertools.product(layers, options.graphs)
            for width in options.widths or [32 if name == "rgcn" else 128]
        )
        print_table("One layer, forward and backward", full_batch.COLUMNS, rows)
    if "mini-batch" in chosen:
        cases = itertools.product(options.graphs, options.widths or [128])
        rows = (mini_batch.measure(*case, options) for case in cases)
        print_table("One step of sampled GraphSAGE", mini_batch.COLUMNS, rows)
    if "start-up" in chosen:
        later = (start_up.new_process(graph, options) for graph in options.graphs)
        print_table("Start-up", start_up.COLUMNS, itertools.chain(start_up.calls(), *later))
    return 0
