"""Fitting a world by matching simulated statistics to targets. The default world and `calibrate` share it.

SciPy's bounded least squares does the search. Every run of a trial has the same seed, so a difference
between two runs is mostly the parameters' doing. Slopes come from a smaller trial than the misfit does:
they need only point the way, while the misfit decides where the search stops.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from simrec.data.statistics import Figures
from simrec.data.targets import HELD_OUT, STATISTICS
from simrec.data.trials import Mapper, Trial, average, measure_all
from simrec.events import Array
from simrec.world.config import WorldConfig, notes

STEP = 0.12  # of a parameter's range; long, so that the slope stands clear of the noise
PULL = 0.06  # toward the start, which settles whatever the targets leave open
CLOSE = 0.08  # a misfit beyond this counts less than its square, so one stubborn target can't bend the rest
NOISE = 2.5  # a change in a statistic is taken for real above this many times its median change
RUNS = 10
SETTLED = 0.02  # about the misfit that is left in a statistic when the search stops

# A parameter is fitted only if the targets include the statistic that speaks most directly of it.
WITNESS = {
    "fame_spread": "top_tracks_share",
    "track_seconds": "track_seconds_median",
    "track_seconds_spread": "track_seconds_p10",
    "novelty": "half_played_first",
    "familiarity": "liking_rise",
    "tedium": "liking_fall",
    "skip_bias": "half_played",
    "skip_spread": "listener_skip_rate_sd",
    "skip_momentum": "skip_correlation",
    "organic_hunting": "half_played_organic",
    "early_skip_bias": "quick_skips",
    "late_skip_shape": "full_plays",
    "like_bias": "likes_per_100",
    "dislike_bias": "dislikes_per_100",
    "stop_bias": "session_median",
    "stop_spread": "session_p90",
    "stop_hunting": "stop_after_quick_skip",
    "stop_midway": "stop_after_full_play",
    "gap_hours": "gap_hours_median",
    "gap_spread": "gap_hours_p25",
    "break_chance": "back_within_a_day",
    "break_days": "active_share",
    "activity_spread": "listens_p90_over_median",
    "daily_rhythm": "busiest_over_quietest_hour",
    "organic_share": "recommended_share",
    "organic_spread": "listener_organic_sd",
    "library_share": "repeat_share",
    "library_recency": "relisten_hours_median",
    "friends_mean": "friends_mean",
    "friends_spread": "friends_median",
}


class Ranges:
    """Maps parameters to places from 0 to 1 in their ranges. Times and ratios go by their logarithm."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = list(names)
        self.by_log = np.array(
            [notes(name)["unit"] in ("hours", "days", "ratio", "count") for name in names], bool
        )
        self.low, self.high = (self._warp([notes(name)["range"][end] for name in names]) for end in (0, 1))

    def _warp(self, values: Sequence[float]) -> Array:
        return np.log(values, out=np.array(values, float), where=self.by_log)

    def place(self, config: WorldConfig) -> Array:
        return (self._warp([getattr(config, name) for name in self.names]) - self.low) / (
            self.high - self.low
        )

    def values(self, place: Array) -> dict[str, float]:
        values = self.low + place * (self.high - self.low)
        values = np.where(self.by_log, np.exp(values), values)
        return {name: float(f"{value:.3g}") for name, value in zip(self.names, values, strict=True)}


@dataclass(frozen=True)
class Fit:
    world: WorldConfig
    ranges: Ranges  # of the parameters that were fitted
    statistics: list[str]  # that were matched
    slopes: Array  # [statistics, parameters]


def weighted(figures: Figures, names: Sequence[str]) -> Array:
    """Statistics on the scale on which they are matched, with NaN for a missing one."""
    pairs = [(STATISTICS[name], figures.get(name)) for name in names]
    return np.array([np.nan if value is None else it.weight * it.straighten(value) for it, value in pairs])


def fit(
    start: WorldConfig,
    targets: Figures,
    trials: Sequence[Trial],
    rough: Trial,
    mapper: Mapper = map,
    runs: int = RUNS,
) -> Fit:
    """The world whose statistics, averaged over `trials`, best match the targets that are not held out."""
    names = [name for name in targets if name not in HELD_OUT and STATISTICS[name].weight]
    ranges = Ranges([parameter for parameter, witness in WITNESS.items() if witness in names])
    origin, wanted = np.clip(ranges.place(start), 0.01, 0.99), weighted(targets, names)
    if not ranges.names:
        return Fit(start, ranges, names, np.zeros((len(names), 0)))
    slopes, sloped_at = np.zeros((len(names), len(origin))), np.full(len(origin), np.inf)
    direct = np.array([[WITNESS[parameter] == name for parameter in ranges.names] for name in names])

    def world_at(place: Array) -> WorldConfig:
        return start.model_copy(update=ranges.values(place))

    def simulated(these: Sequence[Trial], places: Sequence[Array]) -> Array:
        results = measure_all(mapper, these, [world_at(place) for place in places])
        return np.array([weighted(average(result), names) for result in results])

    def misfit(place: Array) -> Array:
        # A world too quiet to show a statistic at all is a poor match for a log that shows it.
        apart = np.nan_to_num(simulated(trials, [place])[0] - wanted, nan=1.0)
        return np.concatenate([apart, PULL * (place - origin)])

    def jacobian(place: Array) -> Array:
        if np.abs(place - sloped_at).max() > STEP:
            steps = np.where(place < 0.5, STEP, -STEP)
            here, *moved = simulated([rough], [place, *(place + np.diag(steps))])
            change = np.nan_to_num(moved - here).T
            # Most parameters leave a given statistic alone, so its median change is noise.
            clear = np.abs(change) > NOISE * np.median(np.abs(change), axis=1, keepdims=True)
            slopes[:], sloped_at[:] = (clear | direct) * change / steps, place
        return np.vstack([slopes, PULL * np.eye(len(place))])

    best = least_squares(
        misfit, origin, jacobian, (0, 1), loss="soft_l1", f_scale=CLOSE, max_nfev=runs, xtol=2e-3
    )
    return Fit(world_at(best.x), ranges, names, slopes)


def margins(found: Fit, runs: Sequence[Figures], trials: int) -> Array:
    """About two standard errors of each parameter's place in its range.

    `runs` are the fitted world's statistics on several seeds. Their spread is the chance in the one real
    log, and in the mean of the fit's `trials`. To that is added what the targets left to the pull.
    """
    slopes = found.slopes
    inverse = np.linalg.inv(slopes.T @ slopes + PULL**2 * np.eye(slopes.shape[1]))
    noise = np.nan_to_num(np.var([weighted(run, found.statistics) for run in runs], axis=0, ddof=1), nan=1.0)
    by_chance = (inverse @ slopes.T) ** 2 @ (noise * (1 + 1 / trials) + SETTLED**2)
    left_open = ((PULL**2 * inverse) ** 2).sum(1) / 12  # a uniform place has variance 1/12
    return 2 * np.sqrt(by_chance + left_open)
