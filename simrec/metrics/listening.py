"""What one day's listening was like, for listeners and for the catalogue."""

import math

import numpy as np
from scipy import sparse

from simrec.events import DAY, MINUTE, Array
from simrec.service.loop import Day
from simrec.world.state import GONE

ACTIVE_MINUTES = 7
FRESH_DAYS = 7


def mean(values: Array) -> float:
    return float(values.mean(dtype=float)) if len(values) else math.nan


def gini(counts: Array) -> float:
    """Half the mean absolute difference between two counts, over the mean count."""
    ranked, n = np.sort(counts).astype(float), len(counts)
    return float((2 * np.arange(n) - n + 1) @ ranked / (n * ranked.sum())) if ranked.any() else math.nan


def diversity(listener: Array, track: Array, styles: Array) -> float:
    """Mean over listeners with two or more plays of the mean cosine distance between two of their plays."""
    plays = np.bincount(listener)
    played = sparse.csr_array((np.ones(len(track)), (listener, track)), shape=(len(plays), len(styles)))
    # For unit vectors, the squared length of the sum is n plus the similarities of all ordered pairs.
    several, n = plays > 1, plays[plays > 1]
    return mean(1 - (((played @ styles)[several] ** 2).sum(1) - n) / (n * (n - 1)))


def measure_day(day: Day, cohort: Array) -> dict[str, float]:
    """`cohort` marks the listeners who were present when the arms forked."""
    events, tracks, size = day.events, day.world.music.released, int(cohort.sum()) or math.nan
    minutes = np.bincount(events["listener"], events["played"] * events["duration"], len(cohort)) / MINUTE
    rows = np.flatnonzero(~events["organic"])
    served, felt = events.take(rows), day.felt.take(rows)
    plays = np.bincount(served["track"], minlength=len(tracks))
    age = served["time"] - tracks["released"][served["track"]]
    delays = np.quantile(day.delays, [0.5, 0.99]) / MINUTE if len(day.delays) else [math.nan] * 2
    return {
        "true_utility": felt["utility"].clip(0).sum(where=cohort[served["listener"]], dtype=float) / size,
        "utility_per_play": mean(felt["utility"]),
        "listening_minutes": minutes[cohort].sum() / size,
        "active_users": float((minutes >= ACTIVE_MINUTES).sum()),
        "retention": mean(day.world.listeners["status"][cohort] != GONE),
        "skip_rate": mean(served["played"] < 0.5),
        "like_rate": mean(served["like"]),
        "dislike_rate": mean(served["dislike"]),
        "organic_share": mean(events["organic"]),
        "coverage": mean(plays > 0),
        "gini": gini(plays),
        "diversity": diversity(served["listener"], served["track"], tracks["style"]),
        "discovery": mean(felt["unheard"] & (served["played"] >= 0.5)),
        "fresh_share": mean(age < FRESH_DAYS * DAY),
        "delay_median": delays[0],
        "delay_p99": delays[1],
    }
