"""Gathers what the page says of each workload, and fills in the templates beside this file."""

import json as json_module
import math
import os
import re
import statistics
from dataclasses import dataclass
from pathlib import Path, PurePath

import jinja2
import numpy as np

from sptune import _core, _progress
from sptune._report.plots import Plots
from sptune._report.trials import FEWEST_FOR_KNOBS, Trials


@dataclass(frozen=True)
class Section:
    workload: _core.LoggedWorkload
    best: _core.Best | None
    trials: Trials
    winner: _core.Record | None  # A record of the best schedule that has its loop nest.
    pictures: dict[str, str | None]

    @property
    def speed_up(self) -> float | None:
        speed_up = self.best and self.best.speed_up
        return speed_up if speed_up and 0 < speed_up < math.inf else None


def _section(log: _core.Log, workload: _core.LoggedWorkload, calls: int, plots: Plots) -> Section:
    records = [r for r in log.records(workload) if r.compiler_version == _core.COMPILER_VERSION]
    best = log.best(workload, calls)
    trials = Trials(records, log.default_trial(workload))
    winners = (r for r in records if best and r.loop_nest and r.schedule == best.record.schedule)
    section = Section(workload, best, trials, next(winners, None), {})

    pictures = section.pictures
    if np.isfinite(trials.speed_ups).any():
        confirmed = section.speed_up if best and best.record.confirmed else None
        pictures["progress"] = plots.progress(trials.speed_ups, trials.best_so_far(), confirmed)
    if len(trials.predictions()[0]) > 0:
        pictures["prediction"] = plots.prediction(*trials.predictions())
    if any(count > 0 for count in workload.degrees):
        pictures["degrees"] = plots.degrees(tuple(workload.degrees[:64]))
    pictures["natural"] = plots.pattern(workload.thumbnail)
    if section.winner:
        pictures["tuned"] = plots.pattern(section.winner.thumbnail or workload.thumbnail)
    return section


def _graph_names(workloads: list[_core.LoggedWorkload]) -> dict[int, str]:
    """By workload. A graph from arrays has no name, and takes its file's if the log has that."""
    known = {w.graph_hash: w.graph_name for w in workloads if w.graph_name}
    names = {w.id: w.graph_name or known.get(w.graph_hash) or _unnamed(w) for w in workloads}
    # Absolute paths lose the folder that they all share.
    if paths := [PurePath(name) for name in names.values() if name.startswith("/")]:
        shared = os.path.commonpath([path.parent for path in paths]).rstrip("/") + "/"
        names = {number: name.removeprefix(shared) for number, name in names.items()}
    return names


def _unnamed(workload: _core.LoggedWorkload) -> str:
    size = f"{workload.rows:,} rows, {workload.entries:,} entries"
    return workload.graph_hash and f"{size} ({workload.graph_hash[:6]})"


def _natural(text: str) -> str:
    """Sorts F=32 before F=128."""
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), text)


def _duration(seconds: float) -> str:
    text = _core.duration_text(seconds)
    return text.replace("us", "\N{MICRO SIGN}s").replace(" ", "\N{NO-BREAK SPACE}")


def _page(log: _core.Log, name: str, calls: int) -> tuple[str, int]:
    workloads = log.workloads()
    names = _graph_names(workloads)
    workloads.sort(key=lambda w: (w.chip, w.op, _natural(names[w.id]), _natural(w.title)))
    plots = Plots()
    sections = []
    for number, workload in enumerate(workloads, 1):
        _progress.status(f"drawing {number} of {len(workloads)}")
        sections.append(_section(log, workload, calls, plots))
    _progress.status()

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        duration=_duration,
        counted=_progress.counted,
        number="{:,}".format,
        times="{:.2f}\N{MULTIPLICATION SIGN}".format,
        graph=lambda workload: names[workload.id],
        geometric_mean=statistics.geometric_mean,
    )
    page = environment.get_template("page.html").render(
        log=name,
        calls=calls,
        sections=sections,
        fewest_for_knobs=FEWEST_FOR_KNOBS,
        version=_core.VERSION,
    )
    return page, len(sections)


def run(db: str, output: str, calls: str, json: str) -> int:
    log = _core.open_log(Path(db))
    if log is None or not log.workloads():
        _progress.say(f"there are no workloads in {db}; `sptune tune` and `sptune sweep` add them")
        return 1
    if Path(output).exists() and Path(output).samefile(db):
        raise ValueError(f"{output} is the log itself; name another file")
    page, count = _page(log, Path(db).name, int(calls))
    _core.write_whole(Path(output), page.encode(errors="replace"))
    if json:
        print(json_module.dumps({"file": output, "workloads": count}, indent=2))
    else:
        print(f"wrote {output}, with {_progress.counted(count, 'workload')}")
    return 0
