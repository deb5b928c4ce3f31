"""What the report shows of one world up close: where listening gathers, and one listener's plays."""

from typing import Any

import numpy as np
from scipy.special import ndtr

from simrec.events import DAY, Array, Events
from simrec.service.loop import Day

GENRES = 24  # columns of the map; if there are more genres, neighbours share one
FAMES = 8  # rows, equally full; releases since the fork have one more of their own
DIARY_DAYS = 28


def _typical_regular(past: Events, present: Array) -> int:
    """Return the median listener, by plays, among those who were served on the most days of the warm-up."""
    served = past[~past["organic"]]
    listeners = len(present)
    days = (served["time"] // DAY).astype(np.int64)
    visits = np.unique(days * listeners + served["listener"])
    days_served = np.bincount(visits % listeners, minlength=listeners) * present
    regulars = np.flatnonzero(days_served == days_served.max())
    plays = np.bincount(served["listener"], minlength=listeners)
    by_plays = regulars[np.argsort(plays[regulars], kind="stable")]
    return int(by_plays[len(regulars) // 2])


class CloseUps:
    """Collects the rows of the report's map and of its diary."""

    kept = ("cells", "diary")

    def __init__(self, past: Events, present: Array) -> None:
        self.listener = _typical_regular(past, present)
        self.cells: list[list[int]] = []  # day, genre, fame, plays
        self.diary: list[list[Any]] = []  # listener, time, track, played, like, utility, attentive

    def add(self, day: Day) -> None:
        """Take in a finished day."""
        fame = day.world.hidden_tracks().get("fame")
        if fame is not None:
            self._add_to_map(day, fame)
        if day.world.has_utility and day.number < DIARY_DAYS:
            self._add_to_diary(day)

    def _add_to_map(self, day: Day, fame: Array) -> None:
        catalogue = day.world.catalogue
        tracks = day.events["track"][~day.events["organic"]]
        rows = (ndtr(fame[tracks]) * FAMES).astype(int).clip(max=FAMES - 1)
        rows[catalogue.released[tracks] >= 0] = FAMES
        columns = catalogue.genre[tracks] * GENRES // max(day.world.capacity.genres, GENRES)
        plays = np.bincount(columns * (FAMES + 1) + rows)
        for cell in np.flatnonzero(plays):
            column, row = divmod(int(cell), FAMES + 1)
            self.cells.append([day.number, column, row, int(plays[cell])])

    def _add_to_diary(self, day: Day) -> None:
        own = (day.events["listener"] == self.listener) & ~day.events["organic"]
        seen = day.events[own][["listener", "time", "track", "played", "like"]].tolist()
        hidden = day.felt[own][["utility", "attentive"]].tolist()
        self.diary += [[*event, *felt] for event, felt in zip(seen, hidden, strict=True)]
