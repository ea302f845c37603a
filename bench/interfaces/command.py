"""`sptune run spmm` from files to a file, beside a Python script that does the same with SciPy."""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse
from operators.case import Peer
from operators.matrix import Matrix, random_reals

from interfaces.race import race

_SCRIPT = """import sys, numpy, scipy.{module}
numpy.save(sys.argv[3], {read} @ numpy.load(sys.argv[2]))"""
_READERS = {
    ".npz": {"module": "sparse", "read": "scipy.sparse.load_npz(sys.argv[1])"},
    ".mtx": {"module": "io", "read": "scipy.io.mmread(sys.argv[1]).astype('f').tocsr()"},
}


def result_of(words: list[Any], file: Path) -> Any:
    subprocess.run(words, check=True, capture_output=True)
    return np.load(file, mmap_mode="c")


def measure(options: argparse.Namespace) -> Iterator[list[str]]:
    for source in options.graphs:
        a = Matrix.load(source)
        with tempfile.TemporaryDirectory() as name:
            folder, matrix = Path(name), a.scipy_csr(random_reals(a.nnz))
            x, ours, theirs = (folder / f"{stem}.npy" for stem in ("x", "ours", "theirs"))
            np.save(x, random_reals(a.shape[1], (options.widths or [32])[0]).numpy())
            scipy.sparse.save_npz(folder / "a.npz", matrix)
            scipy.io.mmwrite(folder / "a.mtx", matrix, symmetry="general")
            for suffix, reader in _READERS.items():
                file = folder / f"a{suffix}"
                words = [options.build / "bin/sptune", "run", "spmm", file, f"--in=X={x}"]
                script = [sys.executable, "-c", _SCRIPT.format(**reader), file, x, theirs]
                peer = Peer("SciPy", "script", partial(result_of, script, theirs))
                run = partial(result_of, [*words, f"--out=Y={ours}"], ours)
                yield race(f"{Path(source).stem}, from {suffix}", run, [peer], options.rounds)
