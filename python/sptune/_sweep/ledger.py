"""What a sweep owes to each kind of machine, and how each workload has ended."""

from collections import Counter, deque
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from sptune import _core, _progress
from sptune._sweep.command import Kind
from sptune._sweep.jobs import Job

Status = Literal["waiting", "started", "skipped", "tuned", "failed"]


@dataclass
class Entry:
    """One workload, as the log keys it."""

    job: Job
    kind: Kind
    status: Status = "waiting"
    best: _core.Best | None = None
    error: str = ""
    deaths: int = 0  # Of workers that were tuning it.


class Ledger:
    def __init__(self, jobs: list[Job], log: Path, again: bool) -> None:
        self.log = log
        self._jobs = jobs
        self._again = again
        self._entries: dict[tuple[str, Kind], Entry] = {}
        # Machines with one chip share the entries of a job that names its threads.
        self._owed: dict[Kind, list[Entry]] = {}
        self._queues: dict[Kind, deque[Entry]] = {}
        self._counts: Counter[Status] = Counter()
        # Of the log's workloads, each of which is listed once.
        self._ids: dict[tuple[str, Kind], int] = {}
        self._last_id = 0

    def entries(self, *statuses: Status) -> list[Entry]:
        return [e for e in self._entries.values() if not statuses or e.status in statuses]

    def meet(self, machine: Kind) -> None:
        """Adds what this kind of machine must tune. Two spellings of a workload count once."""
        if machine in self._owed:
            return
        keys = [
            (job.listed["key"], Kind(machine.chip, job.threads or machine.threads))
            for job in self._jobs
        ]
        new = []
        for job, key in zip(self._jobs, keys, strict=True):
            if key not in self._entries:
                new.append(self._entries.setdefault(key, Entry(job, key[1])))
        self._counts["waiting"] += len(new)
        self._read_bests(new)
        for entry in new:
            if entry.best and entry.best.record.confirmed and not self._again:
                self._mark(entry, "skipped")
        owed = self._owed[machine] = [self._entries[key] for key in dict.fromkeys(keys)]
        self._queues[machine] = deque(owed)
        skipped = sum(entry.status == "skipped" for entry in owed)
        workloads = _progress.counted(len(owed), "workload")
        _progress.say(f"{machine.chip}: {workloads}, of which the log holds {skipped:,}")

    def take(self, machine: Kind) -> Entry | None:
        queue = self._queues[machine]
        while queue:
            if (entry := queue.popleft()).status == "waiting":
                self._mark(entry, "started")
                return entry
        return None

    def put_back(self, entry: Entry) -> None:
        """At the end, lest a workload that kills its worker hold up the rest."""
        self._mark(entry, "waiting")
        for machine, owed in self._owed.items():
            if any(other is entry for other in owed):
                self._queues[machine].append(entry)

    def settle(self, entry: Entry, error: str = "") -> None:
        """Its trials must be in the log by now."""
        entry.best = None
        if not error:
            self._read_bests([entry])
            if entry.best is None:
                error = "another workload was tuned in its place; has one of its files changed?"
        entry.error = error
        self._mark(entry, "failed" if error else "tuned")
        outcome = f"failed: {error}"
        if entry.best:
            outcome = _core.duration_text(entry.best.record.seconds or 0)
            if entry.best.speed_up:
                outcome += f", {entry.best.speed_up:.2f}x the default"
        _progress.say(f"{self.tally()} {entry.job}: {outcome}")

    def tally(self) -> str:
        ended = self._counts["tuned"] + self._counts["failed"]
        return f"[{ended}/{self._counts.total() - self._counts['skipped']}]"

    def _mark(self, entry: Entry, status: Status) -> None:
        self._counts[entry.status] -= 1
        self._counts[status] += 1
        entry.status = status

    def _read_bests(self, entries: list[Entry]) -> None:
        if (log := _core.open_log(self.log)) is None:
            return
        for added in log.workloads(self._last_id):
            self._ids[added.key, Kind(added.chip, added.threads)] = self._last_id = added.id
        for entry in entries:
            known = self._ids.get((entry.job.listed["key"], entry.kind))
            if known and (workload := log.workload(known)):
                entry.best = log.best(workload, entry.job.calls)
