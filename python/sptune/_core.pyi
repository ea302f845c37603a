import enum
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

COMPILER_VERSION: int
DEFAULT_CALLS: int
GRADIENT: str
VERSION: str

class Structure:
    shape: list[int]
    rank: int
    entries: int
    value_shape: list[int]
    def transposed(self) -> Structure: ...
    def averaged(self) -> Structure: ...
    def unweighted(self) -> Structure: ...
    def row_lengths(self) -> NDArray[np.int64]: ...
    def ranks(self) -> NDArray[np.int32]: ...
    def hash(self) -> str: ...
    def coordinates(self) -> list[NDArray[np.int32]]: ...
    def values(self) -> Any: ...

class ValuesKind(enum.Enum):
    none = 0
    fixed = 1
    call = 2

class Workload:
    def description(self) -> str: ...
    def size(self) -> tuple[int, int]: ...

class Plan:
    source: str
    reason: str
    target: str
    _provisional: bool
    schedule: str
    pack_seconds: float
    packed_bytes: int
    dims: dict[str, int]
    dtype: str
    inputs: dict[str, tuple[int, ...]]
    outputs: dict[str, tuple[int, ...]]
    def __call__(self, *, out: Any = None, **operands: Any) -> Any: ...
    def _queue(self, operands: dict[str, Any], out: Any, stream: int, /) -> None: ...
    def set_values(self, values: Any, operand: str | None = None) -> None: ...

class SizeClasses:
    def __init__(self, example: Workload, target: str, threads: int, require: bool, /) -> None: ...
    def look_up(self, workload: Workload, /) -> Plan: ...

class SteadyPlans:
    def add(
        self, variant: object, threads: int, plan: Plan, kernel: object, state: object, /
    ) -> None: ...
    def call(self, variant: object, operands: dict[str, Any], watcher: Any = None, /) -> Any: ...

class TuneResult:
    schedule: str
    time_us: float
    default_time_us: float
    spread: float | None
    pack_seconds: float
    packed_bytes: int
    trials: int
    failures: int
    seconds: float

class LoggedWorkload:
    id: int
    key: str
    title: str
    op: str
    graph_name: str
    graph_hash: str
    chip: str
    threads: int
    dtype: str
    values: str
    rows: int
    columns: int
    entries: int
    empty_rows: int
    max_degree: int
    mean_degree: float
    degrees: list[int]
    thumbnail: bytes

class Record:
    schedule: str
    status: str
    confirmed: bool
    seconds: float | None
    predicted_seconds: float | None
    spread: float | None
    pack_seconds: float
    packed_bytes: int
    compiler_version: int
    knobs: str
    message: str
    loop_nest: str
    thumbnail: bytes

class Best:
    record: Record
    default_seconds: float | None
    trials: int
    speed_up: float | None
    break_even_calls: int | None

class Log:
    def workloads(self, after_id: int = 0) -> list[LoggedWorkload]: ...
    def workload(self, id: int, /) -> LoggedWorkload | None: ...
    def default_trial(self, workload: LoggedWorkload, /) -> Record | None: ...
    def records(self, workload: LoggedWorkload, /) -> list[Record]: ...
    def best(self, workload: LoggedWorkload, calls: int, /) -> Best | None: ...

def open_log(path: Path, /) -> Log | None: ...
def create_log(path: Path, /) -> None: ...
def duration_text(seconds: float, /) -> str: ...
def source_files(path: Path, /) -> list[Path]: ...
def write_whole(path: Path, data: bytes, /) -> None: ...
def empty_tensor(shape: list[int], dtype: str, /) -> Any: ...
def checksum(array: Any, /) -> str | None: ...
def load_graph(
    source: str,
    *,
    nodes: int | None,
    transpose: bool,
    undirected: bool,
    self_loops: bool,
    format: str,
    columns: list[str],
    relabel: bool,
    mapping: str,
) -> tuple[Structure, list[str], list[bytes], list[bytes]]: ...
def from_csr(
    columns: int, offsets: NDArray[Any], coordinates: NDArray[Any], values: Any, /
) -> Structure: ...
def from_coordinates(
    shape: list[int], axes: dict[str, NDArray[Any]], values: Any, /
) -> Structure: ...
def parameters(op: str, /) -> list[str]: ...
def dimensions(op: str, settings: dict[str, str], /) -> list[str]: ...
def array_operands(op: str, settings: dict[str, str], /) -> tuple[list[str], list[str]]: ...
def suggestion(typed: str, names: list[str], /) -> str: ...
def make_workload(
    op: str,
    settings: dict[str, str],
    graph: Structure | None,
    structures: dict[str, Structure],
    operands: dict[str, Any],
    dims: dict[str, int],
    dtype: str,
    values: ValuesKind | None,
    generate_missing: bool,
) -> Workload: ...
def default_log_path() -> str: ...
def tuned_is_required() -> bool: ...
def log_state() -> tuple[bytes, bool, int, int]: ...
def forget_log_state() -> None: ...
def transformation() -> str | None: ...
def look_up(
    workload: Workload, target: str, threads: int, db: str, calls: int, require: bool, /
) -> Plan: ...
def apply_schedule(workload: Workload, target: str, threads: int, schedule: str, /) -> Plan: ...
def check_search(seconds: float | None, strategy: str, /) -> None: ...
def tune(
    workload: Workload,
    db: str,
    graph_name: str,
    target: str,
    threads: int,
    trials: int | None,
    seconds: float | None,
    strategy: str,
    seed: int,
    calls: int,
    size_class: bool,
    progress: bool,
    programs: Path,
) -> TuneResult: ...
