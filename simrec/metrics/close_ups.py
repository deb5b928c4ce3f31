"""What the report shows of one world up close: where listening gathers, and one listener's plays."""

from typing import Any

import numpy as np
from scipy.special import ndtr

from simrec.events import DAY, Array, Events
from simrec.service.loop import Day

GENRES = 24  # columns of the map; any smaller genres share the last
FAMES = 8  # rows, equally full; releases since the fork have one more of their own
DIARY_DAYS = 28


class Stories:
    kept = ("cells", "diary")

    def __init__(self, past: Events, present: Array) -> None:
        """The diary is of the median listener among those who were served on the most days of the warm-up."""
        served = past[~past["organic"]]
        visits = np.unique((served["time"] // DAY).astype(np.int64) * len(present) + served["listener"])
        days = np.bincount(visits % len(present), minlength=len(present)) * present
        regulars, plays = (
            np.flatnonzero(days == days.max()),
            np.bincount(served["listener"], minlength=len(present)),
        )
        self.listener = int(regulars[np.argsort(plays[regulars], kind="stable")[len(regulars) // 2]])
        self.cells: list[list[int]] = []  # day, genre, fame, plays
        self.diary: list[list[Any]] = []  # listener, time, track, played, like, utility, attentive

    def add(self, day: Day) -> None:
        rows = np.flatnonzero(~day.events["organic"])
        served, felt, tracks = day.events.take(rows), day.felt.take(rows), day.world.music.released
        fame = np.where(
            tracks["released"] >= 0, FAMES, (ndtr(tracks["fame"]) * FAMES).astype(int).clip(max=FAMES - 1)
        )
        plays = np.bincount((tracks["genre"].clip(max=GENRES - 1) * (FAMES + 1) + fame)[served["track"]])
        self.cells += [
            [day.number, *divmod(int(cell), FAMES + 1), int(plays[cell])] for cell in np.flatnonzero(plays)
        ]
        own = (served["listener"] == self.listener) & (day.number < DIARY_DAYS)
        seen = served[own][["listener", "time", "track", "played", "like"]].tolist()
        hidden = felt[own][["utility", "attentive"]].tolist()
        self.diary += [[*one, *other] for one, other in zip(seen, hidden, strict=True)]
