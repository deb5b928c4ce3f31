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
    is_waiting = (first_day >= ages) & (days_observed > ages)
    at_risk = is_waiting.sum(1)
    first_served = (first_day == ages).sum(1)
    hazard = first_served / np.maximum(at_risk, 1)
    return 1 - np.cumprod(1 - hazard)


class Releases:
    """Follows the tracks released from `world`'s present day on."""

    kept = ("first_day", "audience", "pairs", "curve", "reach_by_grade")

    def __init__(self, world: BaseWorld) -> None:
        is_old = world.catalogue.released < world.day * DAY
        self.first = int(is_old.sum())
        self.first_day = np.full(world.capacity.tracks - self.first, np.inf)
        self.audience = np.zeros(len(self.first_day), int)
        self.pairs = np.zeros(0, np.int64)  # who has heard which of the tracks still in their first week
        self.curve = np.zeros(0)
        self.reach_by_grade = np.full(GRADES, np.nan)

    def measure_day(self, day: Day) -> dict[str, float]:
        """Take in a day, and return the metrics of the releases so far."""
        released = day.world.catalogue.released[self.first :]
        release_days = np.floor(released / DAY).astype(int)
        age = day.number - release_days
        rows = np.flatnonzero(day.events["track"] >= self.first)
        events = day.events.take(rows)
        track = events["track"].astype(np.int64) - self.first

        served = np.unique(track[~events["organic"]])
        self.first_day[served] = np.minimum(self.first_day[served], age[served])
        self.curve = kaplan_meier(self.first_day[: len(age)], age + 1)

        listeners = day.world.capacity.listeners
        pairs = np.union1d(self.pairs, track * listeners + events["listener"])
        is_fresh = age[pairs // listeners] < FRESH_DAYS
        self.pairs = pairs[is_fresh]
        audience = np.bincount(self.pairs // listeners, minlength=len(self.audience))
        self.audience = np.maximum(self.audience, audience)
        observed = age + 1 >= FRESH_DAYS
        so_far = self.audience[: len(age)]
        reached = so_far[observed] >= REACH

        quality = day.world.hidden_tracks().get("quality")
        if quality is not None:
            rank = ndtr(quality[self.first :][observed])
            grade = (rank * GRADES).astype(int)
            for number in range(GRADES):
                self.reach_by_grade[number] = mean(reached[grade == number])
        has_a_week = len(self.curve) >= FRESH_DAYS
        return {
            "fresh_reach": mean(reached),
            "good_unfound": 1 - self.reach_by_grade[-1],
            "fresh_recommended": self.curve[FRESH_DAYS - 1] if has_a_week else math.nan,
        }

    def curves(self) -> dict[str, Array]:
        """Return the curves of the releases so far, by name."""
        return {"recommended_by_age": self.curve, "reach_by_quality": self.reach_by_grade}
