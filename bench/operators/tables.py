"""Results, and their tables in Markdown."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from operators.contest import Timing

FASTEST = "Fastest peer"
USUAL = "Fastest usual peer"
LEGEND = """\
Each ratio is a rival's time over sptune's, in the library's fastest form. `~` marks a peer that \
was far behind the fastest and so was timed once; `skipped` one that would need over 8 GB."""


@dataclass
class Result:
    benchmark: str
    graph: str
    label: str
    source: str
    schedule: str
    pack_seconds: float
    packed_bytes: int
    timings: list[Timing]  # sptune's first.

    @property
    def name(self) -> str:
        source = "" if self.source == "tuned" else f"({self.source})"
        return " ".join(filter(None, [self.graph, self.label, source]))

    def best(self, column: str) -> Timing | None:
        peers = [t for t in self.timings if t.is_peer]
        rivals = {FASTEST: peers, USUAL: [t for t in peers if t.is_usual]}.get(
            column, [t for t in self.timings if t.library == column]
        )
        return min(rivals, key=lambda timing: timing.seconds, default=None)

    def ratio(self, column: str) -> float | None:
        best = self.best(column)
        return best.seconds / self.timings[0].seconds if best and best.samples else None

    def cell(self, column: str) -> str:
        best, ratio = self.best(column), self.ratio(column)
        if best is None or ratio is None:
            return best.status if best else ""
        return f"{'~' * (best.status == 'dropped')}{ratio:.2f}"


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _ratios(results: Sequence[Result], column: str) -> list[float]:
    return [ratio for result in results if (ratio := result.ratio(column))]


def _summary(results: Sequence[Result], column: str) -> tuple[str, str]:
    ratios = _ratios(results, column)
    return (
        (f"**{statistics.geometric_mean(ratios):.2f}**", f"**{min(ratios):.2f}**")
        if ratios
        else ("", "")
    )


def table(results: Sequence[Result]) -> str:
    """Of one benchmark's results."""
    columns = list(dict.fromkeys(t.library for result in results for t in result.timings[1:]))
    if any(result.best(FASTEST) for result in results):
        columns.insert(0, FASTEST)
    means, worst = zip(*(_summary(results, column) for column in columns), strict=True)
    rows = [["Case", "sptune, µs", *columns], ["---", *["--:"] * (len(columns) + 1)]]
    for result in results:
        rows.append(
            [result.name, f"{1e6 * result.timings[0].seconds:.1f}", *map(result.cell, columns)]
        )
    rows += [["**Geometric mean**", "", *means], ["**Worst**", "", *worst]]
    return "\n".join([f"## {results[0].benchmark}", "", *map(_row, rows)])


def worst_cases(results: Sequence[Result], count: int = 10) -> str:
    rows = [
        ["Benchmark", "Case", "sptune, µs", FASTEST, "Ratio"],
        ["---", "---", "--:", "---", "--:"],
    ]
    timed = [(ratio, result) for result in results if (ratio := result.ratio(FASTEST))]
    for ratio, result in sorted(timed, key=lambda pair: pair[0])[:count]:
        peer = result.best(FASTEST)
        assert peer is not None
        time, name = f"{1e6 * result.timings[0].seconds:.1f}", f"{peer.library}, {peer.form}"
        rows.append([result.benchmark, result.name, time, name, f"{ratio:.2f}"])
    return "\n".join(["## Worst cases", "", *map(_row, rows)])


def overview(benchmarks: Sequence[Sequence[Result]]) -> str:
    """A row for each benchmark: geometric means, with the worst case in brackets."""

    def cell(results: Sequence[Result], column: str) -> str:
        ratios = _ratios(results, column)
        return f"{statistics.geometric_mean(ratios):.2f} ({min(ratios):.2f})" if ratios else ""

    rows = [["Benchmark", "Cases", USUAL, FASTEST, "Our own"], ["---", *["--:"] * 4]]
    for results in benchmarks:
        own = next((t.library for t in results[0].timings[1:] if not t.is_peer), "")
        cells = (cell(results, column) for column in (USUAL, FASTEST, own))
        rows.append([results[0].benchmark, str(len(results)), *cells])
    return "\n".join(["## Overview", "", *map(_row, rows)])
