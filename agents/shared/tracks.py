"""What an agent knows of each track: its public facts, and counters of how it has been received."""

import math

import numpy as np
import torch

from simrec import DAY, Array, Catalogue, Events, Setup, Training

from .compiled import compiled, inlined
from .context import was_finished
from .windows import FOLDS, Timelines

STYLE = 16  # dimensions to which content is reduced
PLAYS, ORGANIC, FINDERS, TRENDING, SURPRISE, LIKES, DISLIKES, RETURNS = range(8)
COUNTERS = 14
TREND_HALF_LIFE = 2 * DAY
# What the counters need of an event. A log of these is small enough to reorder within the cache.
PLAY = np.dtype([("track", "i4"), *((name, "?") for name in ("organic", "good", "like", "dislike"))])


@compiled
def _shorten(events: Events, now: float, plays: Array, ages: Array) -> None:
    for row, event in enumerate(events):
        play, ages[row] = plays[row], (now - event.time) / TREND_HALF_LIFE
        play.track, play.organic, play.good = event.track, event.organic, was_finished(event)
        play.like, play.dislike = event.like, event.dislike


@compiled
def _tally(plays: Array, lately: Array, starts: Array, seen: Array, sums: Array) -> None:
    """Add up one fold's plays by track. A listener's n-th play of a track counts 1/n, so none dominates."""
    heard, picked = seen[0], seen[1]
    for listener in range(len(starts) - 1):
        first, own = starts[listener], plays[starts[listener] : starts[listener + 1]]
        picks = picked_well = served_well = 0
        for play in own:
            picks += play.organic
            picked_well += play.good & play.organic
            served_well += play.good & ~play.organic
        habits = (served_well + 2) / (len(own) - picks + 3), (picked_well + 2) / (picks + 3)
        for at, play in enumerate(own):
            heard[play.track] += 1
            picked[play.track] += play.organic
            weight, into = 1 / heard[play.track], sums[play.track]
            into[PLAYS] += weight
            into[TRENDING] += weight * play.good * lately[first + at]
            into[SURPRISE] += weight * (play.good - (habits[1] if play.organic else habits[0]))
            into[LIKES] += play.like
            into[DISLIKES] += play.dislike
            into[ORGANIC] += play.organic / max(picked[play.track], 1)
            into[FINDERS] += play.organic & (heard[play.track] == 1)
            into[RETURNS] += weight * (play.organic & (heard[play.track] > 1))
        for play in own:
            heard[play.track] = picked[play.track] = 0


def unit(vectors: Array) -> Array:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-6)


@inlined
def _log_count(count: float) -> float:
    return math.log1p(count) / 3 if count else 0.0


@inlined
def _reception(sums: Array, out: Array) -> None:
    plays = sums[PLAYS] + 10
    out[0], out[1] = _log_count(sums[ORGANIC]), _log_count(sums[FINDERS])
    out[2], out[3] = 10 * sums[SURPRISE] / plays, 10 * (sums[LIKES] - sums[DISLIKES]) / plays
    out[4] = 3 * sums[RETURNS] / plays


@compiled
def _counters(sums: Array, artist: Array, youth: Array, by_artist: Array, out: Array) -> None:
    """Each track's reception, its artist's, its plays and its youth. `by_artist` starts as zeros."""
    for track in range(len(sums)):
        for counter in range(sums.shape[1]):
            by_artist[0, artist[track], counter] += sums[track, counter]
    for maker in range(by_artist.shape[1]):
        _reception(by_artist[0, maker], by_artist[1, maker])
    for track in range(len(sums)):
        own, into = sums[track], out[track]
        _reception(own, into)
        for place in range(5):
            into[5 + place] = by_artist[1, artist[track], place]
        into[10], into[11] = _log_count(own[PLAYS]), _log_count(own[TRENDING])
        into[12], into[13] = youth[0, track], youth[1, track]


class Tracks:
    """Tables with a row for each released track, then one of zeros that the padding id -1 lands on."""

    kept = ("sums", "time", "columns")

    def __init__(self, setup: Setup, counters: bool) -> None:
        self.setup, self.use_counters = setup, counters
        self.sums = np.zeros((FOLDS, setup.capacity.tracks, RETURNS + 1), np.float32)
        content = setup.catalogue.content
        self.basis = np.zeros((content.shape[1], STYLE), np.float32)
        directions = np.linalg.eigh(content.T @ content)[1][:, ::-1][:, :STYLE]
        self.basis[:, : directions.shape[1]] = directions
        self.catalogue, self.time = setup.catalogue, float(setup.catalogue.released.max())
        self.restored()

    @property
    def columns(self) -> dict[str, Array]:
        return vars(self.catalogue)

    @columns.setter
    def columns(self, columns: dict[str, Array]) -> None:
        self.catalogue = Catalogue(**columns)

    def restored(self) -> None:
        self._describe()
        self._count()

    def __len__(self) -> int:
        return len(self.catalogue)

    def admit(self, catalogue: Catalogue) -> bool:
        """Take in new releases, and say whether there were any."""
        if len(catalogue) <= len(self.catalogue):
            return False
        self.catalogue = catalogue
        self.restored()
        return True

    def learn(self, training: Training, timelines: Timelines) -> None:
        self.time, seen = float(training.time), np.zeros((2, self.sums.shape[1]), np.int32)
        order, listeners = timelines.order, self.setup.capacity.listeners
        plays, ages = np.empty(len(order), PLAY), np.empty(len(order), np.float32)
        _shorten(timelines.events, self.time, plays, ages)
        plays, lately, self.sums[:] = plays.take(order), np.exp2(-ages).take(order), 0
        for fold, sums in enumerate(self.sums):
            _tally(plays, lately, timelines.starts[fold * listeners :][: listeners + 1], seen, sums)
        self._count()

    def total(self, counter: int) -> Array:
        return self.totals[:, counter]

    def tensor(self, values: Array) -> torch.Tensor:
        return torch.from_numpy(np.ascontiguousarray(values)).to(self.setup.device)

    def _by_artist(self, values: Array) -> Array:
        """For each track, the sum of `values` [tracks, ...] over its artist's tracks."""
        artist = torch.tensor(self.catalogue.artist, dtype=torch.long)
        sums = torch.zeros(self.setup.capacity.artists, *values.shape[1:])
        return sums.index_add_(0, artist, torch.from_numpy(values))[artist].numpy()

    def _describe(self) -> None:
        catalogue = self.catalogue
        content = unit(catalogue.content @ self.basis)
        # An artist's tracks sound alike, so their mean takes some of the noise out of each.
        style = unit(content + unit(self._by_artist(content)))
        length = np.nan_to_num(np.log(catalogue.duration.clip(1) / 200))[:, None]
        self.style = _padded(style)
        self.released = np.append(catalogue.released, 0)
        self.facts = self.tensor(_padded(np.hstack([2 * style, 2 * content, length])))
        self.artist_ids = self.tensor(np.append(catalogue.artist, -1).astype(np.int64))

    def _count(self) -> None:
        """Counters [FOLDS + 1, tracks + 1, COUNTERS]: without each fold, then with every listener."""
        own, catalogue = self.sums[:, : len(self)], self.catalogue
        self.totals, counters = own.sum(0), np.zeros((FOLDS + 1, len(self) + 1, COUNTERS), np.float32)
        age = (self.time - catalogue.released).clip(0) / DAY
        youth = np.exp2(age.astype(np.float32) / np.array([[-3], [-20]], np.float32))
        for fold in range(FOLDS + 1) if self.use_counters else ():
            sums = self.totals - own[fold] if fold < FOLDS else self.totals * ((FOLDS - 1) / FOLDS)
            by_artist = np.zeros((2, self.setup.capacity.artists, RETURNS + 1), np.float32)
            _counters(sums, catalogue.artist, youth, by_artist, counters[fold])
        self.counters, picks = self.tensor(counters), self.totals[:, ORGANIC]
        self.hottest = np.argsort(-self.totals[:, TRENDING], kind="stable")
        self.rarity = _padded((1 + picks[:, None] / (picks.mean() + 1)) ** -0.5)[:, 0]
        ids = np.stack([np.arange(len(self)), catalogue.artist, catalogue.genre], 1)
        # What the pair features need of a track, side by side.
        self.identity = np.hstack([self.style, _padded(ids), self.rarity[:, None]])


def _padded(rows: Array) -> Array:
    return np.concatenate([rows, np.zeros_like(rows[..., :1, :])], axis=-2).astype(np.float32, copy=False)
