"""How far plays gather on a few tracks and artists, always judged on the same number of plays."""

import math
from functools import lru_cache

import numpy as np
from scipy.special import bdtrc

from simrec.events import Array, Events
from simrec.scenario.model import Scenario
from simrec.service.loop import Day
from simrec.streams import Stream, generator

PLAYS_PER_LISTENER = 2  # few enough that half of the listeners make as many recommended plays in a day
MAX_PLAYS = 100_000


def sample_size(scenario: Scenario) -> int:
    """Return the number of plays on which every arm, seed and group of a scenario is measured."""
    by_size = min(PLAYS_PER_LISTENER * scenario.world.listeners, MAX_PLAYS)
    return scenario.concentration_plays or by_size


def gini(counts: Array) -> float:
    """Return half the mean absolute difference between two counts, over the mean count."""
    ranked = np.sort(counts).astype(float)
    if not ranked.any():
        return math.nan
    size = len(counts)
    weights = 2 * np.arange(size) - size + 1
    return float(weights @ ranked / (size * ranked.sum()))


@lru_cache(maxsize=8)
def _equality_by_chance(plays: int, items: int) -> float:
    """Return what 1 minus the Gini is expected to be, if each play picks any item as often as another."""
    # That is the mean of the lesser of two items' counts, over the mean count. The counts are binomial.
    above = bdtrc(np.arange(plays), plays, 1 / items)
    return float(above @ above) * items / plays


def gini_beyond_chance(counts: Array, items: int) -> float:
    """Return the Gini of plays over `items`, on a scale where 0 is what uniform picks would give.

    `counts` may leave out the items that have no plays. With many plays to an item this is the plain Gini.
    """
    equality = (1 - gini(counts)) * len(counts) / items
    return 1 - equality / _equality_by_chance(int(counts.sum()), items)


def _counts(values: Array) -> Array:
    return np.unique(values, return_counts=True)[1]


class Concentration:
    """Keeps, for each group of listeners, the tracks of a sample of `size` of their latest plays."""

    kept = ("recommended", "played")

    def __init__(self, size: int) -> None:
        self.size = size
        self.recommended: dict[str, Array] = {}
        self.played: dict[str, Array] = {}  # organic plays included

    def measure_day(self, day: Day, groups: dict[str, Array]) -> dict[str, dict[str, float]]:
        """Take in a day, and return the metrics of each group, whose members are flags [listeners]."""
        catalogue = day.world.catalogue
        artists = int(np.count_nonzero(np.bincount(catalogue.artist)))
        found: dict[str, dict[str, float]] = {}
        for group, members in groups.items():
            # Each group starts the stream afresh, so that its sample does not depend on the other groups.
            rng = generator(day.world.seed, Stream.PLAY_SAMPLES, day.number)
            theirs = members[day.events["listener"]]
            served = theirs & ~day.events["organic"]
            values = found[group] = {}
            if self._resample(self.recommended, group, day.events, served, rng):
                by_track = _counts(self.recommended[group])
                by_artist = _counts(catalogue.artist[self.recommended[group]])
                values["coverage"] = len(by_track) / len(catalogue)
                values["gini"] = gini_beyond_chance(by_track, len(catalogue))
                values["artist_coverage"] = len(by_artist) / artists
                values["artist_gini"] = gini_beyond_chance(by_artist, artists)
            if self._resample(self.played, group, day.events, theirs, rng):
                values["gini_all"] = gini_beyond_chance(_counts(self.played[group]), len(catalogue))
        return found

    def _resample(
        self, samples: dict[str, Array], group: str, events: Events, chosen: Array, rng: np.random.Generator
    ) -> bool:
        """Draw a group's sample from the `chosen` events, and fill it up from the days before if need be.

        Returns whether there is something to measure: a full sample, with plays of this day in it.
        """
        tracks = events["track"][chosen]
        # They come in random order, so the part that a later day keeps is a random sample too.
        today = rng.choice(tracks, min(len(tracks), self.size), replace=False)
        earlier = samples.get(group, today[:0])
        samples[group] = np.concatenate([today, earlier])[: self.size]
        return len(today) > 0 and len(samples[group]) == self.size
