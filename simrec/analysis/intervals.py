"""Confidence intervals for a mean across seeds, and for a mean difference between arms paired by seed.

They are t intervals, with three changes:

- An interval is cut off at the ends of its metric's range. That loses no coverage, as the truth lies inside.
- Values near an end of the range are skewed away from it, and a few seeds tend to miss the long tail. There
  the interval is stretched on the side of that tail.
- Seeds that all give the same value show no spread, which is not proof that there is none.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import expit, stdtrit

from simrec.events import Array
from simrec.plugins.metric_names import UNBOUNDED, ValueRange

ALPHA = 0.05
ROUNDING = 1e-6  # relative; many metrics are summed in single precision
ROUNDING_FLOOR = 1e-12  # absolute, for values that should be zero
NEAR_END = 0.25  # a mean is near an end if its t interval reaches this share of the way there


class Interval(NamedTuple):
    """A mean and the ends of its confidence interval. What is unknown is NaN."""

    mean: float
    low: float = math.nan
    high: float = math.nan


class Paired(NamedTuple):
    """One metric's values [seeds] on the two sides of a comparison, for the same seeds in the same order."""

    values: Array
    baseline: Array
    limits: ValueRange = UNBOUNDED

    @property
    def differences(self) -> Array:
        return self.values - self.baseline

    @property
    def is_tied(self) -> bool:
        """Whether the difference is the same in two or more seeds, but for rounding in either side."""
        return _spread_is_within(self.differences, rounding_error(self.values, self.baseline))


def rounding_error(*arrays: Array) -> float:
    """Return the largest gap that rounding alone could make between numbers of this size."""
    size = max(np.abs(values).max(initial=0) for values in arrays)
    return max(ROUNDING * float(size), ROUNDING_FLOOR)


def is_tied(values: Array) -> bool:
    """Return whether there are two or more values, and all are the same but for rounding."""
    return _spread_is_within(values, rounding_error(values))


def interval(values: Array, limits: ValueRange = UNBOUNDED, alpha: float = ALPHA) -> Interval:
    """Return the mean of `values` [seeds] and its confidence interval, which lies within `limits`.

    One value gives no interval. Nor do tied values, unless both limits are finite.
    """
    if not len(values):
        return Interval(math.nan)
    limits = _limits_that_hold(limits, values)
    mean = _clip(values.mean(), limits)
    if len(values) == 1:
        return Interval(mean)
    if is_tied(values):
        return _tied_interval(mean, len(values), limits, alpha)
    half_width = _t_half_width(values, alpha)
    down, up = _stretch(values, limits, alpha)
    low = _clip(mean - half_width - down, limits)
    high = _clip(mean + half_width + up, limits)
    return Interval(mean, low, high)


def paired_interval(pair: Paired, alpha: float = ALPHA) -> Interval:
    """Return the mean difference and its confidence interval, within what a difference can be.

    A difference inherits the skew of a side as far as it follows that side from seed to seed. Where both
    sides move together, it stays the paired t interval.
    """
    differences = pair.differences
    if len(differences) < 2:
        return interval(differences)
    limits = _limits_that_hold(pair.limits, np.concatenate([pair.values, pair.baseline]))
    widest = limits.high - limits.low
    difference_limits = ValueRange(-widest, widest)
    mean = _clip(differences.mean(), difference_limits)
    if pair.is_tied:
        if abs(mean) <= rounding_error(pair.values, pair.baseline):
            mean = 0.0
        return _tied_interval(mean, len(differences), difference_limits, alpha)

    half_width = _t_half_width(differences, alpha)
    values_down, values_up = _inherited_stretch(differences, pair.values, limits, alpha)
    baseline_down, baseline_up = _inherited_stretch(-differences, pair.baseline, limits, alpha)
    low = mean - half_width - values_down - baseline_up
    high = mean + half_width + values_up + baseline_down
    return Interval(mean, _clip(low, difference_limits), _clip(high, difference_limits))


def _spread_is_within(values: Array, tolerance: float) -> bool:
    return len(values) > 1 and bool(np.ptp(values) <= tolerance)


def _clip(value: float, limits: ValueRange) -> float:
    return float(min(max(value, limits.low), limits.high))


def _limits_that_hold(limits: ValueRange, values: Array) -> ValueRange:
    """Drop a limit that the values pass, as those of a user's `share` or an importance-weighted one may."""
    slack = rounding_error(values)
    low = limits.low if values.min() >= limits.low - slack else -math.inf
    high = limits.high if values.max() <= limits.high + slack else math.inf
    return ValueRange(low, high)


def _t_half_width(values: Array, alpha: float) -> float:
    seeds = len(values)
    standard_error = values.std(ddof=1) / math.sqrt(seeds)
    return float(stdtrit(seeds - 1, 1 - alpha / 2) * standard_error)


def _tied_interval(value: float, seeds: int, limits: ValueRange, alpha: float) -> Interval:
    """Bound the mean by how many other seeds could differ unseen, if each lay at an end of the range.

    That share of seeds is Clopper and Pearson's bound after no successes.
    """
    if math.isinf(limits.high - limits.low):
        return Interval(value)
    unseen = 1 - (alpha / 2) ** (1 / seeds)
    low = value - unseen * (value - limits.low)
    high = value + unseen * (limits.high - value)
    return Interval(value, low, high)


def _stretch(values: Array, limits: ValueRange, alpha: float) -> tuple[float, float]:
    """Return how far to stretch the t interval downward and upward. It grows only away from a near end."""
    mean = float(values.mean())
    half_width = _t_half_width(values, alpha)
    room_below = mean - limits.low
    room_above = limits.high - mean
    near = min(room_below, room_above)
    far = max(room_below, room_above)
    if near <= 0 or half_width < NEAR_END * near:
        return 0.0, 0.0
    beyond = max(_skewed_reach(half_width, near, far) - half_width, 0.0)
    return (0.0, beyond) if room_below < room_above else (beyond, 0.0)


def _skewed_reach(half_width: float, near: float, far: float) -> float:
    """Return how far an interval reaches away from the near end, if the spread grows that way.

    `near` and `far` are the mean's distances from the ends of the range.
    """
    if math.isinf(far):
        # The score interval for a variance in proportion to the mean, as a count's is.
        shift = half_width**2 / (2 * near)
        return shift + math.hypot(shift, half_width)
    # The t interval on the scale of log-odds, by the delta method.
    log_odds = math.log(near / far) + half_width * (1 / near + 1 / far)
    return float((near + far) * expit(log_odds) - near)


def _inherited_stretch(
    differences: Array, side: Array, limits: ValueRange, alpha: float
) -> tuple[float, float]:
    """Return a side's stretch, scaled by the slope of the differences against that side."""
    if is_tied(side):
        return 0.0, 0.0
    centred = side - side.mean()
    slope = float(centred @ differences / (centred @ centred))
    weight = min(max(slope, 0.0), 1.0)
    down, up = _stretch(side, limits, alpha)
    return weight * down, weight * up
