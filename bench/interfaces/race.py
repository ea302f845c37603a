"""Checks and times one call beside its peers, and gives the row of a table."""

from collections.abc import Callable, Sequence
from typing import Any, cast

from operators.case import Call, Case, Peer
from operators.contest import Contest, Timing

COLUMNS = ["Case", "sptune, µs", "Fastest peer", "Its time, µs", "Ratio"]


def timings(
    ours: Call, rounds: int, peers: Sequence[Peer] = (), own: dict[str, Call] | None = None
) -> list[Timing]:
    return Contest(Case("", cast(Any, ours), {}, peers, own or {}), None).run(rounds)


def race(label: str, ours: Call, peers: Sequence[Peer], rounds: int) -> list[str]:
    first, *others = timings(ours, rounds, peers)
    best = min(others, key=lambda timing: timing.seconds)
    return [
        label,
        f"{1e6 * first.seconds:.1f}",
        f"{best.library} {best.form}",
        f"{1e6 * best.seconds:.1f}",
        f"{best.seconds / first.seconds:.2f}",
    ]


def changed(peers: Sequence[Peer], change: Callable[[Call], Call]) -> list[Peer]:
    return [Peer(p.library, p.form, change(p.call), p.temporaries) for p in peers if p.call]
