"""Checks the rivals of one case against each other, then times them in turns."""

import math
import statistics
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import torch

from operators.case import Call, Case, DglPeer, Peer
from operators.clock import seconds_a_call
from operators.dgl_peer import DglProcess

MOST_PEER_BYTES = 8 << 30
TURN_SECONDS = 0.005
# A call this long gains nothing from a warm-up, and is timed in fewer rounds.
LONG_SECONDS = 0.05
LONG_ROUNDS = 3
# Forms that few programs use for these operators.
UNUSUAL = ("embedding_bag", "torch, search kept")
# A peer that is this many times slower than the fastest usual one is not timed again.
HOPELESS = 2.5

Timer = Callable[[int, bool], float]


@dataclass
class Timing:
    library: str
    form: str = ""
    is_peer: bool = True
    status: str = "timed"  # Or dropped, skipped, missing.
    samples: list[float] = field(default_factory=list)

    @property
    def is_usual(self) -> bool:
        return self.is_peer and self.library not in UNUSUAL

    @property
    def seconds(self) -> float:
        return statistics.median(self.samples) if self.samples else math.inf


def check(name: str, result: Any, ours: Any) -> None:
    """Raises ValueError unless the two agree, to within rounding beside the largest element."""
    if isinstance(ours, tuple):
        for pair in zip(result, ours, strict=True):
            check(name, *pair)
        return
    ours = torch.as_tensor(ours)
    tolerance = 1e-2 if ours.dtype == torch.bfloat16 else 1e-4
    theirs = torch.as_tensor(result).reshape(ours.shape)
    error, largest = (theirs - ours).abs_().max().item(), theirs.abs().max().item()
    if not error <= tolerance * largest:
        raise ValueError(
            f"{name} and sptune differ by {error:.3g}, among values up to {largest:.3g}"
        )


class Contest:
    def __init__(self, case: Case, dgl: DglProcess | None) -> None:
        self.timings: list[Timing] = []
        self._timers: list[tuple[Timing, Timer]] = []
        call = partial(case.plan, **case.inputs)
        self._expected = call()
        self._enter(Timing("sptune", is_peer=False), call)
        for name, own in case.own.items():
            self._enter(Timing(name, is_peer=False), own)
        for peer in case.peers:
            if isinstance(peer, DglPeer):
                self._enter_dgl(peer, dgl)
            else:
                self._enter_peer(peer)

    def run(self, rounds: int) -> list[Timing]:
        """Each rival's first timing sets its calls a turn, and counts only if it is the last."""
        fastest = min((t.seconds for t in self.timings if t.is_usual), default=math.inf)
        running = []
        for timing, timer in self._timers:
            if timing.is_peer and timing.seconds > HOPELESS * fastest:
                timing.status = "dropped"
            else:
                running.append((timing, timer, timing.samples.pop()))
        for turn in range(rounds):
            for timing, timer, first in running:
                if first < LONG_SECONDS or turn < LONG_ROUNDS:
                    timing.samples.append(
                        timer(math.ceil(TURN_SECONDS / first), first < LONG_SECONDS)
                    )
        return self.timings

    def _enter_peer(self, peer: Peer) -> None:
        if peer.call is None:
            self.timings.append(Timing(peer.library, peer.form, status="missing"))
        elif 4 * peer.temporaries > MOST_PEER_BYTES:
            self.timings.append(Timing(peer.library, peer.form, status="skipped"))
        else:
            self._enter(Timing(peer.library, peer.form), peer.call)

    def _enter_dgl(self, peer: DglPeer, dgl: DglProcess | None) -> None:
        if dgl is None:
            self.timings.append(Timing("DGL", peer.form, status="missing"))
        else:
            check("DGL", dgl.load(peer.form, peer.matrix, peer.inputs), self._expected)
            self._time_first(Timing("DGL", peer.form), dgl.seconds_a_call)

    def _enter(self, timing: Timing, call: Call) -> None:
        check(f"{timing.library} {timing.form}", call(), self._expected)
        self._time_first(timing, partial(seconds_a_call, call))

    def _time_first(self, timing: Timing, timer: Timer) -> None:
        first = timer(1, False)
        if first < TURN_SECONDS:  # Too short to drop a peer by.
            first = min(first, timer(math.ceil(TURN_SECONDS / first), True))
        timing.samples.append(first)
        self.timings.append(timing)
        self._timers.append((timing, timer))
