"""Every example in the README, the docs and `--help`, taken from where it stands.

A page's blocks run in order, in one folder and one Python session:

    ```text NAME    is saved, and a later block must use it; so with any language
    ```sh           is run, but for the lines of `NOT_RUN`
    ```python, cpp, sql    are run
    ```output       is a part of what the block before printed, where ... stands for anything

Any other block fails, unless it is `NOTATION`.
"""

import contextlib
import io
import os
import re
import shlex
import sqlite3
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse

from sptune import _core

ROOT = Path(__file__).parents[2]
PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))]

NOTATION = {"ebnf", "diagram"}
NOT_RUN = {
    "installs software": r"^pip |^micromamba |^source \.venv|SPTUNE_DGL_PYTHON=",
    "runs these tests": r"^\./dev test|/test_runtime",
    "takes many minutes": r"^\./dev (bench|fuzz)|^build/fuzz/| costmodel/",
    "needs the CUDA Toolkit, or a GPU": r"^\./dev pack|sptune-gpu/",
    "needs a cluster": r"^dask | --scheduler ",
}

# Stands for the command on the path. A search has one trial, and a GPU is the stand-in driver.
COMMAND = """#!/bin/bash
[[ $1 == tune ]] && set -- "$@" --trials 1
[[ " $* " == *" cuda "* ]] && export LD_LIBRARY_PATH={build}/stand-in
exec {build}/bin/sptune "$@"
"""
NODES = 60


class Reader:
    """Types the examples, in a folder with the files and variables that pages take for granted."""

    def __init__(self, build, monkeypatch):
        self.build, self.monkeypatch, self.session = build, monkeypatch, None
        self._write_programs()
        self._write_files()
        monkeypatch.setenv("HOME", os.getcwd())
        monkeypatch.setenv("PYTHONPATH", str(build / "python"))
        folders = [Path("bin").resolve(), Path(sys.executable).parent, os.environ["PATH"]]
        monkeypatch.setenv("PATH", ":".join(map(str, folders)))
        tune = _core.tune
        monkeypatch.setattr(_core, "tune", lambda *w, **given: tune(*w, **given | {"trials": 1}))

    def _write_programs(self):
        for folder in ("bin", "build", "graphs"):
            Path(folder).mkdir()
        Path("build/release").symlink_to(self.build)
        Path("examples").symlink_to(ROOT / "examples")
        Path("bin/sptune").write_text(COMMAND.format(build=shlex.quote(str(self.build))))
        Path("dev").write_text('#!/bin/bash\n[[ $1 == run ]] && exec sptune "${@:2}"\n')
        for program in ("bin/sptune", "dev"):
            Path(program).chmod(0o755)

    def _write_files(self):
        half = scipy.sparse.random_array((NODES, NODES), density=0.05, rng=0)
        self.graph = graph = (half + half.T).tocoo()
        scipy.io.mmwrite("graph.mtx", graph)
        for name in ("graph.npz", "graphs/first.npz"):
            scipy.sparse.save_npz(name, graph)
        for name, shape in {"x": (NODES, 32), "w": (1, 32, 8), "weights": graph.nnz}.items():
            np.save(name, np.ones(shape, np.float32))
        ring = [(f"n{k}", f"n{(k + 1) % NODES}") for k in range(NODES)]
        np.savetxt("edges.csv", ring, "%s,%s", header="source,target", comments="")
        np.savetxt("triples.tsv", ring, "%s\tnext\t%s")
        for name in ("t.tns", "mask.tns"):
            Path(name).write_text("1 1 1 2.0\n2 3 2 1.0\n")
        Path("mine.sp").write_text(
            "op mine(A: [M, sparse M], X: [M, F]) -> (E: [A]) "
            "{ E[i, j in A[i]] = sum(f) X[i, f] * X[j, f] }"
        )

    def save(self, name, text):
        """A sweep gets one trial for each workload, or the six that training needs."""
        if name.endswith(".toml"):
            text = re.sub(r"(?m)^trials = .*", "trials = 6", text)
            text = re.sub(r"(?m)^seconds = .*", "trials = 1", text)
        Path(name).write_text(text)

    def sh(self, text):
        lines = [line for line in text.replace("\\\n", "").splitlines() if not is_left_out(line)]
        # Not `bash -e`, which passes over a failure before &&.
        script = "".join(f"{line}\n(($? == 0)) || exit 1\n" for line in lines)
        words = ["bash", "-o", "pipefail", "-c", script + "env -0 > .environment"]
        result = subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        assert result.returncode == 0, text + result.stdout
        for variable in Path(".environment").read_text().split("\0")[:-1]:
            self.monkeypatch.setenv(*variable.split("=", 1))
        return result.stdout

    def python(self, text):
        if self.session is None:
            import torch
            from torch_geometric.nn import GCNConv

            edges = torch.tensor(np.stack(self.graph.coords)).long()
            self.session = {
                "model": GCNConv(32, 16),
                "x": torch.ones(NODES, 32),
                "edge_index": edges,
            }
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(text, self.session)
        return printed.getvalue()

    def cpp(self, text):
        includes, _, statements = text.partition("\n\n")
        Path("main.cpp").write_text(f"{includes}\nint main() {{\n{statements}}}\n")
        return self.sh(
            "c++ -std=c++17 main.cpp -Ibuild/release/runtime/public -Lbuild/release/lib -lsptune\n"
            "LD_LIBRARY_PATH=build/release/lib ./a.out"
        )

    def sql(self, text):
        with contextlib.closing(sqlite3.connect(os.environ["SPTUNE_DB"])) as log:
            rows = log.execute(text).fetchall()
        assert rows, text
        return str(rows)


def is_left_out(line):
    return any(re.search(pattern, line) for pattern in NOT_RUN.values())


@pytest.fixture
def reader(sptune, monkeypatch):
    return Reader(sptune.path.parents[1], monkeypatch)


def follow(reader, source):
    blocks = re.findall(r"^```(\w*) ?(\S*)\n(.*?)^```$", source, re.M | re.S)
    assert source.count("```") == 2 * len(blocks)
    printed = ""
    for number, (language, name, text) in enumerate(blocks):
        if name:
            assert any(name in later for _, _, later in blocks[number + 1 :]), f"{name} is unused"
            reader.save(name, text)
        elif language == "output":
            pattern = ".*".join(re.escape(part.strip()) for part in text.split("..."))
            assert re.search(pattern, printed, re.S), printed
        elif language not in NOTATION:
            assert language in ("sh", "python", "cpp", "sql"), f"nothing runs this:\n{text}"
            printed = getattr(reader, language)(text)


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_of(reader, page):
    follow(reader, (ROOT / page).read_text())


@pytest.mark.parametrize(
    "blocks",
    [
        ["\nsptune ops"],
        ["text unused.sp\nop"],
        ["sh\nsptune nothing && true\ntrue"],
        ["sh\nsptune ops spmm", "output\nop gemm"],
    ],
)
def test_an_example_that_is_wrong_or_not_run_fails(reader, blocks):
    with pytest.raises(AssertionError):
        follow(reader, "".join(f"```{block}\n```\n" for block in blocks))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_the_links_of(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "code", (ROOT / page).read_text(), flags=re.S)
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
        target = (ROOT / page).parent / file if file else ROOT / page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def helps(sptune, *verb):
    """Of the verb, and of each below it."""
    text = sptune(*verb, "--help").stdout
    yield verb, text
    for below in re.findall(r"^  (\w+)  ", text.partition("Subcommands:")[2], re.M):
        yield from helps(sptune, *verb, below)


def test_every_help_has_an_example_that_runs(sptune, reader):
    reader.save("grid.toml", 'op = "spmm"\ngraph = "graph.npz"\nseconds = 1')
    reader.sh("sptune tune spmm graph.npz")
    for name in ("node1.db", "node2.db", "team.db"):
        sptune("db", "merge", sptune.db, "--db", name)
    page = (ROOT / "docs/commands.md").read_text()
    found = dict(helps(sptune))
    assert {("tune",), ("db", "merge"), ("model", "eval")} < found.keys()
    for verb, text in found.items():
        example = text.partition("Example:\n")[2].strip()
        assert example.startswith(" ".join(["sptune", *verb])), text
        assert re.search(r"`sptune " + r" \S*".join(verb), page), f"{verb} is not documented"
        if verb[:1] == ("model",):  # search.md trains for real.
            assert "no workload" in sptune.error(*shlex.split(example)[1:])
        else:
            reader.sh(example)


def test_the_help_of_dev_has_an_example_that_runs(reader):
    text = subprocess.check_output([ROOT / "dev", "--help"], text=True)
    assert "speed-up" in reader.sh(text.partition("Example:\n")[2].strip())
    bench = [sys.executable, ROOT / "bench/run.py", "--help"]
    assert "Example: ./dev bench" in subprocess.check_output(bench, text=True)


def test_every_step_is_documented(sptune):
    Path("given.txt").write_text("unknown")
    message = sptune.error("show", "gemm", "--schedule", "given.txt")
    page = (ROOT / "docs/schedules.md").read_text()
    for step in message.split("the steps are ")[1].strip().split(", "):
        assert re.search(rf"^\| `(STAGE: )?{step}\b", page, re.M), step
