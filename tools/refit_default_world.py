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
PULL = 0.6

# Rough guesses. The search starts here and not from the present defaults, so that it can be repeated.
START = {
    "fame_spread": 2.7,
    "track_seconds": 198,
    "track_seconds_spread": 0.3,
    "novelty": 0.55,
    "familiarity": 1.3,
    "tedium": 3.3,
    "skip_bias": 1.6,
    "skip_spread": 1.0,
    "casual_spread": 0.9,
    "skip_momentum": 2.5,
    "skip_memory_step": 0.85,
    "attention_turnover": 0.35,
    "organic_hunting": 1.15,
    "early_skip_bias": 0.6,
    "early_skip_spread": 1.3,
    "late_skip_shape": 0.9,
    "like_bias": -4.7,
    "dislike_bias": -5.1,
    "stop_bias": -2.35,
    "stop_spread": 0.7,
    "stop_hunting": 0.0,
    "stop_midway": 0.7,
    "gap_hours": 25,
    "quick_return_share": 0.15,
    "break_chance": 0.07,
    "break_days": 18,
    "activity_spread": 1.7,
    "daily_rhythm": 10,
    "organic_share": 0.52,
    "library_share": 0.13,
    "library_recency": 2.8,
    "replay_chance": 0.03,
    "chart_share": 0.03,
    "friends_mean": 25,
    "friends_spread": 1.5,
    "homophily": 0.75,
    "sociable_mainstream": 0.9,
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
