"""What becomes of the tracks released during a study."""

import math

import numpy as np
from scipy.special import ndtr

from simrec.events import DAY, FRESH_AGE, Array
from simrec.metrics.tally import mean
from simrec.service.loop import Day
from simrec.world.base import BaseWorld

FRESH_DAYS = round(FRESH_AGE / DAY)
REACH = 10  # listeners
GRADES = 5  # of hidden quality, equally common


def kaplan_meier(first_day: Array, days_observed: Array) -> Array:
    """Return the share recommended by the end of each day of age.

    `first_day` is the day of age, from 0, on which each track was first recommended, or infinity.
    """
    ages = np.arange(days_observed.max(initial=0))[:, None]
    at_risk = ((first_day >= ages) & (days_observed > ages)).sum(1)
    hazard = (first_day == ages).sum(1) / np.maximum(at_risk, 1)
    return 1 - np.cumprod(1 - hazard)


class Releases:
    """Follows the tracks released from `world`'s present day on."""

    kept = ("first_day", "audience", "pairs", "curve", "reach_by_grade")

    def __init__(self, world: BaseWorld) -> None:
        self.first = int((world.catalogue.released < world.day * DAY).sum())
        self.first_day = np.full(world.capacity.tracks - self.first, np.inf)
        self.audience = np.zeros(len(self.first_day), int)
        self.pairs = np.zeros(0, np.int64)  # who has heard which of the tracks still in their first week
        self.curve = np.zeros(0)
        self.reach_by_grade = np.full(GRADES, np.nan)

    def measure_day(self, day: Day) -> dict[str, float]:
        """Take in a day, and return the metrics of the releases so far."""
        release_days = np.floor(day.world.catalogue.released[self.first :] / DAY).astype(int)
        age = day.number - release_days
        events = day.events.take(np.flatnonzero(day.events["track"] >= self.first))
        track = events["track"].astype(np.int64) - self.first

        served = np.unique(track[~events["organic"]])
        self.first_day[served] = np.minimum(self.first_day[served], age[served])
        self.curve = kaplan_meier(self.first_day[: len(age)], age + 1)

        listeners = day.world.capacity.listeners
        pairs = np.union1d(self.pairs, track * listeners + events["listener"])
        self.pairs = pairs[age[pairs // listeners] < FRESH_DAYS]
        audience = np.bincount(self.pairs // listeners, minlength=len(self.audience))
        self.audience = np.maximum(self.audience, audience)
        observed = age + 1 >= FRESH_DAYS
        reached = self.audience[: len(age)][observed] >= REACH

        quality = day.world.hidden_tracks().get("quality")
        if quality is not None:
            grade = (ndtr(quality[self.first :][observed]) * GRADES).astype(int)
            self.reach_by_grade = np.array([mean(reached[grade == number]) for number in range(GRADES)])
        has_a_week = len(self.curve) >= FRESH_DAYS
        return {
            "fresh_reach": mean(reached),
            "good_unfound": 1 - self.reach_by_grade[-1],
            "fresh_recommended": self.curve[FRESH_DAYS - 1] if has_a_week else math.nan,
        }

    def curves(self) -> dict[str, Array]:
        """Return the curves of the releases so far, by name."""
        return {"recommended_by_age": self.curve, "reach_by_quality": self.reach_by_grade}
