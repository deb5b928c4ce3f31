"""Fits the default world and writes it into the config: `python -m tools.refit_default_world`.

It prints no statistic, so that the held-out ones stay unseen until `simrec validate` is run.
"""

import re
from pathlib import Path

from simrec.data.calibration.fitting import fit
from simrec.data.realism.comparison_runs import NOBODY_COMES_OR_GOES, long_runs, study_runs
from simrec.data.realism.reference_runs import ReferenceRun, pool, reference
from simrec.data.realism.targets import PUBLISHED
from simrec.world import config

# `validate` reports on seeds from 0, so on worlds that the fit never saw.
SEEDS = range(1000, 1004)

# The published figures come from several services and from far larger catalogues, so no world meets them all.
# Pulled as weakly as in `calibrate`, the fit chases the stubborn ones until it switches mechanisms off.
PULL = 2.0

# Guesses, rounded from an earlier fit. The search starts here, so that it can be repeated.
START = {
    "fame_spread": 3,
    "track_seconds": 195,
    "track_seconds_spread": 0.28,
    "novelty": 0.99,
    "familiarity": 1.2,
    "tedium": 3.6,
    "skip_bias": 1.8,
    "skip_spread": 0.92,
    "skip_momentum": 2.5,
    "organic_hunting": 0.62,
    "early_skip_bias": 0.32,
    "late_skip_shape": 1.3,
    "like_bias": -7.5,
    "dislike_bias": -8.1,
    "stop_bias": -2.4,
    "stop_spread": 0.76,
    "stop_hunting": 0.069,
    "stop_midway": 0.35,
    "gap_hours": 29,
    "gap_spread": 1,
    "break_chance": 0.04,
    "break_days": 30,
    "activity_spread": 1.95,
    "daily_rhythm": 9.3,
    "organic_share": 0.59,
    "library_share": 0.08,
    "library_recency": 2.5,
    "casual_spread": 0.95,
    "attention_turnover": 0.37,
    "skip_memory_step": 0.88,
    "early_skip_spread": 1.3,
    "length_skip": 1.7,
    "rating_novelty": 2.9,
    "rating_recommended": 0.94,
    "stop_organic": 0.37,
    "relisten_share": 0.19,
    "quick_return_share": 0.16,
    "replay_chance": 0.043,
    "chart_share": 0.025,
    "homophily": 0.59,
    "sociable_mainstream": 0.92,
    "friends_mean": 21,
    "friends_spread": 1.5,
}
ROUGH_SIZE = {"listeners": 400, "tracks": 24_000, "releases_per_day": 12.0}
ROUGH_DAYS = 84


def fit_default_world(workers: int | None = None) -> dict[str, float]:
    """Return the fitted parameters by name."""
    scenario = reference()
    runs = [*long_runs(scenario, SEEDS[:2]), *study_runs(scenario, SEEDS)]
    rough = ReferenceRun(scenario, days=ROUGH_DAYS, seed=SEEDS[0], changes=NOBODY_COMES_OR_GOES | ROUGH_SIZE)
    start = scenario.world.model_copy(update=START)
    with pool(workers) as mapper:
        found = fit(start, targets=PUBLISHED, runs=runs, rough=rough, mapper=mapper, pull=PULL)
    return {name: getattr(found.world, name) for name in found.ranges.names}


def write_defaults(values: dict[str, float]) -> None:
    """Put the values into the source of `WorldConfig`."""
    path = Path(config.__file__)
    source = path.read_text()
    for name, value in values.items():
        source = re.sub(rf'( {name}: float = fitted\("[\w-]+", )[^,]+', rf"\g<1>{value:g}", source)
        print(f"{name}: {value:g}")
    path.write_text(source)


if __name__ == "__main__":
    write_defaults(fit_default_world())
