"""What a benchmark consists of. Every rival allocates its output, and may prepare what depends
only on the structure and the fixed values."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from torch import Tensor

import sptune
from operators.matrix import Matrix

Call = Callable[[], Any]


@dataclass
class Peer:
    """One form in one library. A library's fastest form is what counts."""

    library: str
    form: str
    call: Call | None  # None if the library is not installed.
    temporaries: int = 0  # f32 elements, where they grow faster than the operands.


@dataclass
class DglPeer:
    form: str  # A function of dgl.ops or of dgl_worker.py.
    matrix: Matrix
    inputs: Sequence[Tensor]


@dataclass
class Case:
    label: str
    plan: sptune.Plan
    inputs: dict[str, Tensor]
    peers: Sequence[Peer | DglPeer]
    # Our own code used another way: shown beside the peers, but never as the fastest peer.
    own: dict[str, Call] = field(default_factory=dict)


class Planner(Protocol):
    """Like `sptune.plan`, but it tunes first if the options say so."""

    def __call__(self, op: str, graph: sptune.Graph | None, /, **keywords: Any) -> sptune.Plan: ...


@dataclass
class Benchmark:
    """One table. `cases` runs for each graph and width; once a graph if it has no widths."""

    cases: Callable[[Planner, Matrix, int], Iterator[Case]]
    widths: Sequence[int] = (32,)


DenseBenchmark = Callable[[Planner], Iterator[Case]]
