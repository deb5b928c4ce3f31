"""What one day's listening was like, for listeners and for the catalogue."""

import math

import numpy as np
from scipy import sparse

from simrec.events import FRESH_AGE, HALF_PLAYED, MINUTE, Array, Events
from simrec.kernels.compiled import entry
from simrec.metrics.tally import Tally, mean, ratio
from simrec.service.loop import Day
from simrec.world.state import GONE

ACTIVE_MINUTES = 7


def gini(counts: Array) -> float:
    """Half the mean absolute difference between two counts, over the mean count."""
    ranked, n = np.sort(counts).astype(float), len(counts)
    return float((2 * np.arange(n) - n + 1) @ ranked / (n * ranked.sum())) if ranked.any() else math.nan


def diversity(listener: Array, track: Array, styles: Array, listeners: int) -> Array:
    """Each listener's mean cosine distance between two of their plays. NaN with fewer than two."""
    n = np.bincount(listener, minlength=listeners)
    played = sparse.csr_array((np.ones(len(track)), (listener, track)), shape=(listeners, len(styles)))
    # For unit vectors, the squared length of the sum is n plus the similarities of all ordered pairs.
    return 1 - (((played @ styles) ** 2).sum(1) - n) / np.where(n > 1, n * (n - 1), np.nan)


@entry
def _count(events: Events, members: Array, counts: Array) -> None:
    """The members' recommended plays of each track, and their organic ones."""
    for event in events:
        counts[int(event.organic), event.track] += members[event.listener]


class Listening:
    """One day's plays, ready to be measured among any listeners."""

    def __init__(self, day: Day) -> None:
        events, self.tracks, size = day.events, day.world.music.released, len(day.world.listeners)
        rows = np.flatnonzero(~events["organic"])
        served, felt = events.take(rows), day.felt.take(rows)
        self.events, self.artists = events, day.world.music.artist_count
        everyone = events["listener"].astype(np.int64)
        who, plays = served["listener"].astype(np.int64), np.bincount(served["listener"], minlength=size)
        self.minutes = np.bincount(everyone, events["played"] * events["duration"], size) / MINUTE

        def per_play(values: Array) -> Tally:
            return Tally(np.bincount(who, values, size), plays)

        age, picks = (
            served["time"] - self.tracks["released"][served["track"]],
            np.bincount(everyone, minlength=size) - plays,
        )
        self.tallies = {
            "true_utility": Tally(np.bincount(who, felt["utility"].clip(0), size)),
            "utility_per_play": per_play(felt["utility"]),
            "listening_minutes": Tally(self.minutes),
            "retention": Tally(day.world.listeners["status"] != GONE),
            "skip_rate": per_play(served["played"] < HALF_PLAYED),
            "like_rate": per_play(served["like"]),
            "dislike_rate": per_play(served["dislike"]),
            "organic_share": Tally(picks, picks + plays),
            "diversity": Tally.of(diversity(who, served["track"], self.tracks["style"], size)),
            "discovery": per_play(felt["unheard"] & (served["played"] >= HALF_PLAYED)),
            "fresh_share": per_play(age < FRESH_AGE),
        }

    def among(self, members: Array) -> dict[str, float]:
        """The metrics that are not ratios of listeners' totals."""
        tracks, counts = self.tracks, np.zeros((2, len(self.tracks)), int)
        _count(self.events, members, counts)
        plays, picks = counts
        by_artist = np.bincount(tracks["artist"], plays, self.artists)
        popularity = [ratio(counts @ tracks["buzz"], counts.sum()) for counts in (plays, picks)]
        return {
            "active_users": float((self.minutes[members] >= ACTIVE_MINUTES).sum()),
            "coverage": mean(plays > 0),
            "gini": gini(plays),
            "gini_all": gini(plays + picks),
            "artist_coverage": mean(by_artist > 0),
            "artist_gini": gini(by_artist),
            "popularity_amplification": ratio(*popularity),
        }
