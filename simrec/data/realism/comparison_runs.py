"""The runs in which a world is compared with the published figures."""

from collections.abc import Iterable

from simrec.data.realism.reference_runs import Trial
from simrec.data.realism.targets import STATISTICS
from simrec.scenario.model import Scenario

DAYS = 28  # a default study: 14 of warm-up and 14 more
YAMBDA_DAYS = 301
# Yambda's 93 tracks per listener, the real rate of releases, and only listeners who stay.
YAMBDA_SHAPE = {
    "listeners": 300,
    "tracks": 28_000,
    "releases_per_day": 14.0,
    "churn_per_day": 0.0,
    "newcomers_per_day": 0.0,
}
AT_SCALE = frozenset(name for name, it in STATISTICS.items() if it.at_scale)


def as_it_is(scenario: Scenario, seeds: Iterable[int]) -> list[Trial]:
    """The world at its own size, for the figures that depend little on size or horizon."""
    return [Trial(scenario, DAYS, seed, {}, frozenset(STATISTICS) - AT_SCALE) for seed in seeds]


def at_scale(scenario: Scenario, seeds: Iterable[int]) -> list[Trial]:
    """The same listeners and music in Yambda's proportions, for the other figures."""
    shape = YAMBDA_SHAPE | ({"tracks": scenario.world.tracks} if scenario.world.data else {})
    return [Trial(scenario, YAMBDA_DAYS, seed, shape, AT_SCALE) for seed in seeds]
