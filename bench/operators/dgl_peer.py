"""DGL needs an older torch, so it runs in a process of its own that takes turns with this one."""

import json
import os
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from operators.matrix import Matrix

# Idle OpenMP threads spin for a while, and must be asleep before the other process is timed.
_SPIN_MILLISECONDS = 5
_PAUSE_SECONDS = 0.015


class DglProcess:
    def __init__(self, python: str, folder: Path) -> None:
        self._folder = folder
        self._saved: Matrix | None = None
        self._graphs = 0
        environment = os.environ | {
            "DGLBACKEND": "pytorch",
            "KMP_BLOCKTIME": str(_SPIN_MILLISECONDS),
        }
        for name in ("PYTHONPATH", "MKL_THREADING_LAYER"):
            environment.pop(name, None)
        self._process = subprocess.Popen(
            [python, Path(__file__).with_name("dgl_worker.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=environment,
        )

    def close(self) -> None:
        self._process.communicate()

    def load(self, form: str, matrix: Matrix, inputs: Sequence[torch.Tensor]) -> torch.Tensor:
        """Makes this the call that `seconds_a_call` times, and returns its result."""
        if matrix is not self._saved:
            self._saved, self._graphs = matrix, self._graphs + 1
            np.savez(
                self._graph_path, shape=matrix.shape, offsets=matrix.offsets, indices=matrix.indices
            )
        paths = [str(self._folder / f"input{k}.npy") for k in range(len(inputs))]
        for path, tensor in zip(paths, inputs, strict=True):
            np.save(path, tensor.numpy())
        output = str(self._folder / "output.npy")
        self._ask(form=form, graph=self._graph_path, inputs=paths, output=output)
        return torch.from_numpy(np.load(output))

    def seconds_a_call(self, calls: int, warm_up: bool) -> float:
        return self._ask(calls=calls, warm_up=warm_up)

    @property
    def _graph_path(self) -> str:
        return str(self._folder / f"graph{self._graphs}.npz")

    def _ask(self, **request: Any) -> float:
        assert self._process.stdout is not None
        time.sleep(_PAUSE_SECONDS)
        print(json.dumps(request), file=self._process.stdin, flush=True)
        answer = self._process.stdout.readline()
        if not answer:
            raise RuntimeError("DGL's process has ended; its message is above")
        time.sleep(_PAUSE_SECONDS)
        return float(answer)
