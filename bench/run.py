"""The benchmarks, as `./dev bench` runs them. Tables go to standard output, progress to error."""

import argparse
import importlib
import os
import subprocess
import sys
from pathlib import Path

BUILD = Path(__file__).resolve().parents[1] / "build" / "release"
EXAMPLE = "Example: ./dev bench operators --graphs gen:social --ops sddmm --widths 128"
GENERATED = [f"gen:{kind},nodes=20000" for kind in ("social", "uniform", "mesh", "block")]


def words(text: str) -> list[str]:
    return text.split(",")


def numbers(text: str) -> list[int]:
    return [int(word) for word in words(text)]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__, epilog=EXAMPLE)
    add = parser.add_argument
    add(
        "driver",
        nargs="?",
        default="kernels",
        choices=["kernels", "operators", "interfaces", "layers", "log", "reading", "search"],
        help="kernels (the default): SpMM beside MKL and a hand-written loop, in C++; "
        "operators: every operator beside torch, PyG, SciPy, MKL and DGL, from Python; "
        "interfaces: what functions, C++, export and the command add, and larger graphs cost; "
        "layers: PyG's layers, mini-batches and start-up times; "
        "log: `sptune best` and a look-up among a million trials; "
        "reading: text files beside scipy.io.mmread; "
        "search: strategies replayed on measured tables, and live runs",
    )
    add(
        "--graphs",
        nargs="+",
        help="files, folders of .npz files, or gen:...; by default $SPTUNE_TEST_DATA/graphs/suite "
        "if that variable is set, else generated graphs",
    )
    add("--ops", type=words, help="for kernels spmm,spmv; else see --list; default all")
    add("--list", action="store_true", help="name the benchmarks of a Python driver")
    add("--widths", type=numbers, help="feature widths, or heads for edge_softmax; e.g. 32,128")
    add(
        "--entries",
        type=numbers,
        help="for the phases of interfaces, sizes of one generated graph in place of all shapes",
    )
    add("--db", default=str(BUILD / "bench.db"), help="the log, which both drivers share")
    add(
        "--tune",
        default="missing",
        choices=["missing", "more", "never"],
        help="tune what the log lacks (the default), tune everything further, or tune nothing",
    )
    add("--seconds", type=float, help="of tuning for each workload; by default, until it converges")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)))
    add("--rounds", type=int, default=9, help="interleaved timings of each rival (default 9)")
    add("--json", type=Path, default=BUILD / "bench.json", help="where raw results are saved")
    add("--target", default="cpu", help="for the tables of search: cpu, or cpu:NAME")
    add("--model", help="for search, a model to replay in the place of the shipped one")
    add(
        "--dgl-python",
        default=os.environ.get("SPTUNE_DGL_PYTHON"),
        help="a Python that has DGL; by default $SPTUNE_DGL_PYTHON, else DGL is missing",
    )
    options = parser.parse_args()
    options.build = BUILD
    options.graphs = find_graphs(options.graphs)
    if not options.graphs:
        parser.error("the folder of graphs holds no .npz file")
    return options


def find_graphs(sources: list[str] | None) -> list[str]:
    if sources is None:
        data = os.environ.get("SPTUNE_TEST_DATA")
        sources = [f"{data}/graphs/suite"] if data else GENERATED
    graphs: list[str] = []
    for source in sources:
        is_folder = Path(source).is_dir()
        graphs += sorted(map(str, Path(source).glob("*.npz"))) if is_folder else [source]
    return graphs


def run_kernels(options: argparse.Namespace) -> int:
    command = [str(BUILD / "bin" / "sptune-bench"), "--graphs", *options.graphs]
    command += ["--ops", *(options.ops or ["spmm", "spmv"])]
    command += ["--widths", *map(str, options.widths or [32, 128])]
    for name in ("db", "tune", "seconds", "threads", "rounds"):
        if (value := getattr(options, name)) is not None:
            command += [f"--{name}", str(value)]
    return subprocess.run(command, check=False).returncode


def run_in_python(driver: str, options: argparse.Namespace) -> int:
    # Libraries read these as they load. With GNU threading, MKL shares the one OpenMP pool.
    os.environ.update(OMP_NUM_THREADS=str(options.threads), MKL_THREADING_LAYER="GNU")
    sys.path[:0] = [str(BUILD / "python"), str(BUILD / "bench")]
    return importlib.import_module(f"{driver}.driver").run(options)


if __name__ == "__main__":
    chosen = parse_options()
    name = "operators" if chosen.list and chosen.driver == "kernels" else chosen.driver
    sys.exit(run_kernels(chosen) if name == "kernels" else run_in_python(name, chosen))
