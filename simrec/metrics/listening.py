"""What one day's listening was like, for listeners and for the catalogue."""

import math

import numpy as np
from scipy import sparse

from simrec.events import FRESH_AGE, HALF_PLAYED, MINUTE, Array, Events
from simrec.kernels.compiled import entry
from simrec.metrics.tally import Tally, mean, ratio
from simrec.service.loop import Day

ACTIVE_MINUTES = 7


def gini(counts: Array) -> float:
    """Return half the mean absolute difference between two counts, over the mean count."""
    ranked = np.sort(counts).astype(float)
    if not ranked.any():
        return math.nan
    size = len(counts)
    weights = 2 * np.arange(size) - size + 1
    return float(weights @ ranked / (size * ranked.sum()))


def diversity(listener: Array, track: Array, styles: Array, listeners: int) -> Array:
    """Return each listener's mean cosine distance between two of their plays, or NaN with fewer than two."""
    plays = np.bincount(listener, minlength=listeners)
    pairs = np.where(plays > 1, plays * (plays - 1), np.nan)
    played = sparse.csr_array((np.ones(len(track)), (listener, track)), shape=(listeners, len(styles)))
    # For unit vectors, the squared length of the sum is their number plus the similarities of all pairs.
    similarities = ((played @ styles) ** 2).sum(1) - plays
    return 1 - similarities / pairs


@entry
def _count(events: Events, members: Array, counts: Array) -> None:
    """Count the members' recommended plays of each track, and their organic ones."""
    for event in events:
        counts[int(event.organic), event.track] += members[event.listener]


class Listening:
    """One day's plays, ready to be measured among any listeners."""

    def __init__(self, day: Day) -> None:
        self.events = day.events
        self.world = world = day.world
        size = world.capacity.listeners
        everyone = day.events["listener"].astype(np.int64)
        seconds = day.events["played"] * day.events["duration"]
        self.minutes = np.bincount(everyone, seconds, size) / MINUTE

        rows = np.flatnonzero(~day.events["organic"])
        served = day.events.take(rows)
        felt = day.felt.take(rows)
        who = everyone[rows]
        plays = np.bincount(who, minlength=size)
        picks = np.bincount(everyone, minlength=size) - plays
        age = served["time"] - world.catalogue.released[served["track"]]
        half_played = served["played"] >= HALF_PLAYED

        def per_play(values: Array) -> Tally:
            return Tally(np.bincount(who, values, size), plays)

        self.tallies: dict[str, Tally] = {}
        if world.has_utility:
            self.tallies["true_utility"] = Tally(np.bincount(who, felt["utility"].clip(0), size))
            self.tallies["utility_per_play"] = per_play(felt["utility"])
        self.tallies["listening_minutes"] = Tally(self.minutes)
        self.tallies["retention"] = Tally(~world.gone)
        self.tallies["skip_rate"] = per_play(~half_played)
        self.tallies["like_rate"] = per_play(served["like"])
        self.tallies["dislike_rate"] = per_play(served["dislike"])
        self.tallies["organic_share"] = Tally(picks, picks + plays)
        self.tallies["discovery"] = per_play(felt["unheard"] & half_played)
        self.tallies["fresh_share"] = per_play(age < FRESH_AGE)
        styles = world.hidden_tracks().get("style")
        if styles is not None:
            self.tallies["diversity"] = Tally.of(diversity(who, served["track"], styles, size))

    def among(self, members: Array) -> dict[str, float]:
        """Return the metrics that are not ratios of listeners' totals. `members` is flags [listeners]."""
        catalogue = self.world.catalogue
        counts = np.zeros((2, len(catalogue)), int)
        _count(self.events, members, counts)
        plays, picks = counts
        by_artist = np.bincount(catalogue.artist, plays)
        served_popularity = ratio(plays @ self.world.recent_plays, plays.sum())
        picked_popularity = ratio(picks @ self.world.recent_plays, picks.sum())
        is_active = self.minutes[members] >= ACTIVE_MINUTES
        return {
            "active_users": float(is_active.sum()),
            "coverage": mean(plays > 0),
            "gini": gini(plays),
            "gini_all": gini(plays + picks),
            "artist_coverage": mean(by_artist > 0),
            "artist_gini": gini(by_artist),
            "popularity_amplification": ratio(served_popularity, picked_popularity),
        }
