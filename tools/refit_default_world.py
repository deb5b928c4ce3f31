"""Makes the default world: `python -m tools.refit_default_world` fits it and writes it into the config."""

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
    "fame_spread": 2.5, "track_seconds": 200, "track_seconds_spread": 0.3, "novelty": 0.5, "familiarity": 1.2,
    "tedium": 2.5, "skip_bias": 1.2, "skip_spread": 2.0, "skip_momentum": 1.8, "organic_hunting": 1.3,
    "early_skip_bias": 0.0, "late_skip_shape": 1.0, "like_bias": -4.3, "dislike_bias": -5.3,
    "stop_bias": -2.3, "stop_spread": 0.7, "stop_hunting": 0.6, "stop_midway": 0.4, "gap_hours": 13,
    "break_chance": 0.1, "break_days": 15, "activity_spread": 1.5, "daily_rhythm": 10, "organic_share": 0.5,
    "library_share": 0.35, "friends_mean": 14, "friends_spread": 1.4,
}  # fmt: skip


def fit_default_world(workers: int | None = None) -> dict[str, float]:
    scenario = reference()
    trials = [*long_runs(scenario, SEEDS[:2]), *study_runs(scenario, SEEDS)]
    rough = ReferenceRun(scenario, 84, SEEDS[0], NOBODY_COMES_OR_GOES | {"listeners": 400, "tracks": 12_000})
    with pool(workers) as mapper:
        found = fit(scenario.world.model_copy(update=START), PUBLISHED, trials, rough, mapper, PULL)
    return {name: getattr(found.world, name) for name in found.ranges.names}


if __name__ == "__main__":
    path = Path(config.__file__)
    source = path.read_text()
    for name, value in fit_default_world().items():
        source = re.sub(rf'( {name}: float = fitted\("[\w-]+", )[^,]+', rf"\g<1>{value:g}", source)
        print(f"{name}: {value:g}")
    path.write_text(source)
