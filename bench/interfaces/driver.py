"""Runs the chosen tables."""

import argparse
import os
import sys
import warnings
from functools import partial

import torch
from layers.turns import print_table
from operators.clock import keep_freed_memory

from interfaces import batches, command, functions, phases, plans, race

TABLES = {
    "phases": ("Phases", phases.COLUMNS, phases.measure),
    "plans": ("The time with torch tensors over each interface's", plans.COLUMNS, plans.measure),
    "functions": ("Functions", race.COLUMNS, partial(functions.measure, functions.KINDS)),
    "operands": ("Odd operands", race.COLUMNS, partial(functions.measure, functions.ODD_KINDS)),
    "batches": ("A new graph for each call", race.COLUMNS, batches.measure),
    "command": ("The whole command", race.COLUMNS, command.measure),
}


def run(options: argparse.Namespace) -> int:
    chosen = options.ops or list(TABLES)
    if options.list or not set(chosen) <= set(TABLES):
        print(*TABLES, sep="\n", file=sys.stdout if options.list else sys.stderr)
        return 0 if options.list else 2
    os.environ["SPTUNE_DB"] = options.db
    keep_freed_memory()
    warnings.filterwarnings("ignore", "Sparse ")
    for name, (title, columns, measure) in TABLES.items():
        if name not in chosen:
            continue
        torch.manual_seed(0)
        print_table(title, columns, measure(options))
    return 0
