"""From a sweep file to arguments for `sptune tune`, which is left to judge their values."""

import difflib
import glob
import itertools
import math
import os
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sptune import _core
from sptune._sweep.command import FileWord, Words

MOST_WORKLOADS = 100_000
_MOST_BYTES = 1 << 24

_SUBJECTS = ("op", "layer")
_FLAGS = ("undirected", "transpose", "self-loops", "relabel")
_OPTIONS = ("dtype", "values", "nodes")
_TABLES = ("dim", "set", "in")
# A list of these would name one workload twice, or read as something else.
_SINGLE = ("trials", "seconds", "strategy", "seed", "calls", "columns", "format")
_KEYS = (*_SUBJECTS, "graph", "threads", *_FLAGS, *_OPTIONS, *_TABLES, *_SINGLE)


@dataclass(frozen=True)
class Point:
    """One value for each key of a grid, but all of its sizes, which one reading of files serves."""

    place: str
    words: Words
    graph: str
    threads: tuple[int, ...]  # 0 is each machine's own number.
    calls: str


def read_points(path: Path) -> list[Point]:
    try:
        with path.open("rb") as file:
            data = file.read(_MOST_BYTES + 1)
        if len(data) > _MOST_BYTES:
            raise ValueError(f"a sweep file holds at most {_MOST_BYTES >> 20} MiB")
        defaults = tomllib.loads(data.decode("utf-8-sig"))
    except OSError as failure:
        raise ValueError(f"cannot read {path}: {failure.strerror}") from None
    except UnicodeDecodeError:
        raise ValueError(f"{path}: it is not UTF-8 text, as TOML must be") from None
    except (ValueError, RecursionError) as mistake:
        raise ValueError(f"{path}: {mistake}") from None

    _check_keys(str(path), defaults, (*_KEYS, "grid"))
    tables = defaults.pop("grid", {})
    tables = tables if isinstance(tables, list) else [tables]
    if not tables or not all(isinstance(table, dict) for table in tables):
        raise ValueError(f"{path}: start each grid with the line [[grid]]")
    grids = []
    for number, table in enumerate(tables, 1):
        place = f"{path}, grid {number}" if len(tables) > 1 else str(path)
        _check_keys(place, table, _KEYS)
        replaced = _SUBJECTS if table.keys() & _SUBJECTS else ()
        kept = {key: value for key, value in defaults.items() if key not in replaced}
        try:
            grids.append(_Grid(place, kept | table, path.parent))
        except ValueError as mistake:
            raise ValueError(f"{place}: {mistake}") from None
    if (size := sum(grid.size() for grid in grids)) > MOST_WORKLOADS:
        raise ValueError(f"{path} lists {size:,} workloads; a sweep has at most {MOST_WORKLOADS:,}")
    return [point for grid in grids for point in grid.points()]


def _check_keys(place: str, table: dict[str, Any], known: tuple[str, ...]) -> None:
    for key in sorted(table.keys() - known):
        near = difflib.get_close_matches(key.lower(), known, 1)
        hint = f"did you mean '{near[0]}'?" if near else f"the keys are {', '.join(known)}"
        if key in ("db", "target", "cpu", "scheduler"):
            hint = f"give --{key} on the command line"
        raise ValueError(f"{place}: unknown key '{key}'; {hint}")


def _listed(key: str, given: Any, *types: type) -> list[Any]:
    values = given if isinstance(given, list) else [given]
    if not values:
        raise ValueError(f"'{key}' is an empty list")
    for value in values:
        if type(value) not in types or value == "":
            words = {str: "text", int: "whole numbers", float: "numbers", bool: "true or false"}
            wanted = " or ".join(words[kind] for kind in types)
            raise ValueError(f"'{key}' takes {wanted}, not {value!r}")
    return values


def _text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


class _Grid:
    """Each axis is a list of alternatives, and each of those is some arguments."""

    def __init__(self, place: str, table: dict[str, Any], folder: Path) -> None:
        self._place = place
        self._table = table
        self._folder = folder
        self._subjects = list(self._read_subjects())
        if not self._subjects:
            raise ValueError('\'op\' is missing, as in: op = ["spmm", "sddmm"]')
        self._graphs: list[tuple[str, Words]] = [("", ())]
        if "graph" in table:
            self._graphs = [
                (name, (word,))
                for text in self._values("graph", str)
                for name, word in self._sources("", text)
            ]
        self._threads = tuple(self._values("threads", int)) or (0,)
        self._sizes = {
            name: _listed(f"dim.{name}", sizes, int) for name, sizes in self._entries("dim")
        }
        self._axes = [axis for axis in self._read_axes() if axis]

    def size(self) -> int:
        lists = (*self._sizes.values(), *self._axes, self._subjects, self._graphs)
        return len(self._threads) * math.prod(len(values) for values in lists)

    def points(self) -> Iterator[Point]:
        """Graph by graph, so that a worker is sent each once."""
        dims = [f"--dim={name}={','.join(map(str, sizes))}" for name, sizes in self._sizes.items()]
        calls = str(self._table.get("calls", _core.DEFAULT_CALLS))
        for (name, graph), subject in itertools.product(self._graphs, self._subjects):
            named = [f"--name={name}"] if name else []
            for chosen in itertools.product(*self._axes):
                words = (subject, *graph, *named, *dims, *itertools.chain(*chosen))
                yield Point(self._place, words, name, self._threads, calls)

    def _values(self, key: str, *types: type) -> list[Any]:
        return _listed(key, self._table[key], *types) if key in self._table else []

    def _entries(self, key: str) -> list[tuple[str, Any]]:
        entries = self._table.get(key, {})
        if not isinstance(entries, dict):
            example = {"dim": "F = [32, 128]", "set": 'reduce = "max"', "in": 'X = "x.npy"'}[key]
            raise ValueError(f"'{key}' takes a table, as in: {key} = {{ {example} }}")
        return list(entries.items())

    def _read_subjects(self) -> Iterator[str | FileWord]:
        for op in self._values("op", str):
            if op.isidentifier():
                yield op
            else:
                yield from (word for _, word in self._sources("", op))
        yield from (f"--layer={layer}" for layer in self._values("layer", str))

    def _read_axes(self) -> Iterator[list[Words]]:
        for key in _SINGLE:
            if isinstance(self._table.get(key), list):
                raise ValueError(f"'{key}' takes one value, as on the command line")
        for key in (*_OPTIONS, *_SINGLE):
            yield [(f"--{key}={value}",) for value in self._values(key, str, int, float)]
        for key in _FLAGS:
            yield [(f"--{key}",) if value else () for value in self._values(key, bool)]
        for name, given in self._entries("set"):
            values = _listed(f"set.{name}", given, str, int, float, bool)
            yield [(f"--set={name}={_text(value)}",) for value in values]
        for name, given in self._entries("in"):
            texts = _listed(f"in.{name}", given, str)
            yield [(word,) for text in texts for _, word in self._sources(f"--in={name}=", text)]

    def _sources(self, prefix: str, text: str) -> list[tuple[str, str | FileWord]]:
        """The name and the argument of a recipe, or of each file that matches."""
        if text.startswith("gen:"):
            return [(text, prefix + text)]
        pattern = text
        if not (self._folder / text).exists():
            pattern = os.path.expanduser(os.path.expandvars(text))
        names = [pattern]
        if not (self._folder / pattern).exists():
            found = glob.glob(pattern, root_dir=self._folder, recursive=True)
            # `relabel` writes these beside the graphs.
            names = sorted(name for name in found if not name.endswith(".mapping.csv"))
        if not names:
            unset = "; is its variable set?" if "$" in pattern else ""
            raise ValueError(f"no file matches {self._folder.absolute() / pattern}{unset}")
        # A link keeps its own name, which may be what tells its format.
        paths = [self._folder / name for name in names]
        words = [FileWord(prefix, path.parent.resolve() / path.name) for path in paths]
        return list(zip(names, words, strict=True))
