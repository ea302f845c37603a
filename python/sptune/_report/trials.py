"""What one workload's trials show, beyond which is best."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sptune import _core

Reals = NDArray[np.float64]

FEWEST_FOR_KNOBS = 8
# A value that one trial alone has tried gets half of the effect that this suggests.
_RIDGE = 1.0


@dataclass(frozen=True)
class Knob:
    name: str
    chosen: str
    worst: str
    factor: float  # The time with the worst value over that with the winner's.


@dataclass(frozen=True)
class Outcome:
    status: str
    count: int
    messages: list[tuple[str, int]]  # The commonest.


def _positive(number: float | None) -> float:
    return number if number is not None and 1e-30 < number < 1e30 else math.nan


class Trials:
    """In the order made. Speed-ups are over the default schedule, and NaN where there is none."""

    def __init__(self, records: list[_core.Record], default_trial: _core.Record | None) -> None:
        self._trials = trials = [record for record in records if not record.confirmed]
        # Merged logs hold several runs, each scaled to its own trial of the default.
        defaults = []
        default = math.nan
        for trial in trials:
            if default_trial and trial.schedule == default_trial.schedule and trial.status == "ok":
                default = _positive(trial.seconds)
            defaults.append(default)
        scale = np.array(defaults)
        self.speed_ups: Reals = scale / [_positive(trial.seconds) for trial in trials]
        self.predicted: Reals = scale / [_positive(trial.predicted_seconds) for trial in trials]

    def best_so_far(self) -> Reals:
        may_win = [trial.status == "ok" for trial in self._trials]
        return np.fmax.accumulate(np.where(may_win, self.speed_ups, math.nan))

    def predictions(self) -> tuple[Reals, Reals]:
        both = np.isfinite(self.predicted * self.speed_ups)
        return self.predicted[both], self.speed_ups[both]

    def prediction_error(self) -> float:
        """The median, as a share."""
        predicted, measured = self.predictions()
        return float(np.median(np.abs(measured / predicted - 1)))

    def outcomes(self) -> list[Outcome]:
        messages: dict[str, Counter[str]] = {}
        for trial in self._trials:
            messages.setdefault(trial.status, Counter())[trial.message] += 1
        return [
            Outcome(status, counts.total(), [pair for pair in counts.most_common(2) if pair[0]])
            for status, counts in sorted(messages.items(), key=lambda item: -item[1].total())
        ]

    def knobs(self, winner: str) -> list[Knob]:
        """What each choice in the schedule `winner` has gained, largest first.

        A search moves several knobs towards their best values together, so the mean time at each
        value would credit one with another's gain. All effects are therefore fitted at once, by
        ridge regression of the logarithm of the speed-up.
        """
        timed = np.flatnonzero(np.isfinite(self.speed_ups))
        if len(timed) < FEWEST_FOR_KNOBS:
            return []
        settings = [self._trials[index].knobs.split() for index in timed]
        counts = Counter(setting for row in settings for setting in row)
        columns = {setting: n for n, (setting, _) in enumerate(counts.most_common(1000))}
        design = np.zeros((len(timed), len(columns)))
        for row, words in zip(design, settings, strict=True):
            row[[columns[word] for word in words if word in columns]] = 1
        design -= design.mean(axis=0)
        gains = np.log(self.speed_ups[timed])
        gains = np.maximum(gains, np.quantile(gains, 0.1))  # Or one mishap would explain all.
        normal = design.T @ design + _RIDGE * np.eye(len(columns))
        effects = np.linalg.solve(normal, design.T @ gains)

        by_knob: dict[str, dict[str, float]] = {}
        for setting, effect in zip(columns, effects, strict=True):
            name, _, value = setting.partition("=")
            by_knob.setdefault(name, {})[value] = effect
        knobs = []
        for setting in next((t.knobs for t in self._trials if t.schedule == winner), "").split():
            name, _, value = setting.partition("=")
            if value in (values := by_knob.get(name, {})) and len(values) > 1:
                worst = min(values, key=values.__getitem__)
                knobs.append(Knob(name, value, worst, math.exp(values[value] - values[worst])))
        return sorted(knobs, key=lambda knob: -knob.factor)
