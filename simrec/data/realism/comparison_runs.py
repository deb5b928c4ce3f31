"""The runs in which a world is compared with the published figures."""

from collections.abc import Iterable
from typing import Any

from simrec.data.realism.reference_runs import ReferenceRun
from simrec.data.realism.targets import STATISTICS
from simrec.scenario.model import Scenario
from simrec.world.config import WorldConfig

DAYS = 28  # a default study: 14 of warm-up and 14 more
YAMBDA_DAYS = 301
MOST_LISTENERS = 2000  # in a long run
# Yambda sampled only listeners who stayed throughout.
NOBODY_COMES_OR_GOES = {"churn_per_day": 0.0, "newcomers_per_day": 0.0}
LONG_RUN = frozenset(name for name, statistic in STATISTICS.items() if statistic.long_run)


def study_runs(scenario: Scenario, seeds: Iterable[int]) -> list[ReferenceRun]:
    """Return runs as long as a study, for the figures that depend little on the horizon."""
    keep = frozenset(STATISTICS) - LONG_RUN
    return [ReferenceRun(scenario, days=DAYS, seed=seed, changes={}, keep=keep) for seed in seeds]


def long_runs(scenario: Scenario, seeds: Iterable[int]) -> list[ReferenceRun]:
    """Return runs of the same world over Yambda's horizon, for the other figures."""
    changes = NOBODY_COMES_OR_GOES | _affordable_size(scenario.world)
    return [
        ReferenceRun(scenario, days=YAMBDA_DAYS, seed=seed, changes=changes, keep=LONG_RUN) for seed in seeds
    ]


def _affordable_size(world: WorldConfig) -> dict[str, Any]:
    """Shrink a large world, keeping its tracks per listener unless its catalogue comes from a log."""
    part = MOST_LISTENERS / world.listeners
    if part >= 1:
        return {}
    if world.data:
        return {"listeners": MOST_LISTENERS}
    return {
        "listeners": MOST_LISTENERS,
        "tracks": max(round(part * world.tracks), 1),
        "releases_per_day": part * world.releases_per_day,
    }
