"""Does a chart make a track's success less predictable? python examples/parallel_worlds.py [SEEDS]"""

import sys
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

import simrec

SEEDS = int(sys.argv[1]) if len(sys.argv) > 1 else 10
COPIES = {f"copy {luck}": {"agent": "random", "luck": luck} for luck in range(3)}

# With no warm-up, no track has a lead that the copies share.
settings = {"arms": COPIES, "warmup_days": 0, "sweep": {"world.chart_share": [0, 0.3]}}
study = simrec.run("charts", seeds=SEEDS, overrides=settings, report=False)


def unpredictability(seed: int, point: int) -> float:
    """Return the share of plays that go to other tracks in one copy than in another, averaged over pairs."""
    by_copy = {}
    for arm in COPIES:
        events = study.events(arm, seed=seed, point=point)
        by_copy[arm] = events["track"].value_counts(normalize=True)
    shares = pd.DataFrame(by_copy).fillna(0)  # [tracks, copies]

    distances = []
    for one, other in combinations(COPIES, 2):
        difference = shares[one] - shares[other]
        distances.append(difference.abs().sum() / 2)
    return float(np.mean(distances))


# The chart is hidden at the sweep's first point, and shown at its second.
hidden = np.array([unpredictability(seed, point=0) for seed in range(SEEDS)])
shown = np.array([unpredictability(seed, point=1) for seed in range(SEEDS)])
low, high = 100 * np.array(stats.ttest_rel(shown, hidden).confidence_interval())
print(f"Without a chart {hidden.mean():.1%} of plays differ between copies, and with one {shown.mean():.1%}.")
print(f"The 95% interval of the change is [{low:+.1f}, {high:+.1f}] percentage points.")
