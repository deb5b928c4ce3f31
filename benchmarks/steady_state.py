"""How far a control arm moves in half a year with nothing changed: `python benchmarks/steady_state.py`."""

import numpy as np

from simrec.analysis.intervals import interval
from simrec.data.realism.reference_runs import reference
from simrec.service.loop import simulate
from simrec.world.config import WorldConfig
from simrec.world.world import World

DAYS = 182
PERIOD = 14  # days, at the start and at the end, that are compared
SEEDS = range(3)
MEASURES = ("true utility", "listeners who stay", "utility of a pick", "utility of a recommendation")
CASES = {
    "default": (14, {}),
    "no past": (14, {"past_days": 0}),
    "nobody leaves": (14, {"churn_per_day": 0}),
    "nobody leaves, long warm-up": (180, {"churn_per_day": 0}),
}


def changes(warmup_days, settings, seed):
    """Return the relative change of each measure, among the listeners who are present at the fork."""
    config = WorldConfig(**settings)
    world = World(config, seed, -warmup_days, DAYS)
    rows = []

    def measure(day):
        if day.number < 0:
            return
        cohort = world.joined < 0
        theirs = cohort[day.events["listener"]]
        served = day.felt["utility"][theirs & ~day.events["organic"]]
        picked = day.felt["utility"][theirs & day.events["organic"]]
        rows.append([served.clip(0).sum(), (cohort & ~world.gone).sum(), picked.mean(), served.mean()])

    simulate(reference(config), world, DAYS, measure)
    return np.mean(rows[-PERIOD:], axis=0) / np.mean(rows[:PERIOD], axis=0) - 1


if __name__ == "__main__":
    for name, (warmup_days, settings) in CASES.items():
        by_seed = np.array([changes(warmup_days, settings, seed) for seed in SEEDS])
        print(name)
        for measure, values in zip(MEASURES, by_seed.T, strict=True):
            mean, low, high = interval(values)
            print(f"  {measure:28} {mean:+.0%} [{low:+.0%}, {high:+.0%}]", flush=True)
