"""`cmake --install`, the example project that finds what it wrote, and a wheel's command."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import scipy.sparse

EXAMPLE = Path(__file__).parents[2] / "examples/cpp"


def output(*words):
    return subprocess.run(words, capture_output=True, text=True, check=True).stdout


def test_a_project_finds_the_library_and_the_commands_records(sptune, tmp_path):
    prefix = tmp_path / "prefix"
    output("cmake", "--install", sptune.path.parents[1], "--prefix", prefix)
    output("cmake", "-S", EXAMPLE, "-B", "example", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    output("cmake", "--build", "example")

    star = np.zeros((9, 9))
    star[5, :] = star[:, 5] = 1
    scipy.sparse.save_npz("star.npz", scipy.sparse.csr_array(star))
    output(prefix / "bin/sptune", "tune", "spmm", "star.npz", "--dim", "F=1", "--trials", "1")
    assert output("example/pagerank", "star.npz") == "schedule: tuned\nfirst: node 5\n"

    library = prefix / "lib/libsptune.so"
    assert "torch" not in output("objdump", "-p", library)
    assert "llvm" not in output("nm", "--dynamic", "--defined-only", library).lower()


def test_a_wheel_finds_a_torch_that_is_not_beside_it(tmp_path):
    shutil.copy(EXAMPLE.parents[1] / "python/_sptune_command.py", tmp_path)
    (tmp_path / "sptune/bin").mkdir(parents=True)
    (tmp_path / "sptune/bin/sptune").symlink_to(shutil.which("printenv"))

    def loader_path():
        start = "import _sptune_command; _sptune_command.main()"
        words = [sys.executable, "-c", start, "LD_LIBRARY_PATH"]
        environment = os.environ | {"LD_LIBRARY_PATH": "/first"}
        return subprocess.check_output(words, cwd=tmp_path, env=environment, text=True).strip()

    assert loader_path() == f"/first:{Path(find_spec('torch').origin).parent}/lib"
    (tmp_path / "torch").mkdir()
    assert loader_path() == "/first"
