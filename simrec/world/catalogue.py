"""Genres, artists and tracks, at the start and as new ones are released."""

import math

import numpy as np

from simrec.agent import Catalogue
from simrec.events import DAY, Array, join
from simrec.streams import Stream, generator
from simrec.world.artists import react
from simrec.world.config import WorldConfig
from simrec.world.observed import Observed
from simrec.world.state import ARTIST, STYLE, TRACK

FRIDAY = 4
OLDEST = 3650.0  # days
ARTIST_PART = 0.6  # of the variance of a track's quality, and of its luck, that comes from its artist
SHELF_SPACE = 4  # places on the shelves per track


def poisson_ceiling(mean: float) -> int:
    """A count that a Poisson variable with this mean passes less than once in 10^14."""
    return math.ceil(mean + 8 * math.sqrt(mean) + 8) if mean else 0


def most_tracks(config: WorldConfig, days: int) -> int:
    """A bound on the catalogue's size that holds for every seed."""
    return config.tracks + poisson_ceiling(config.releases_per_day * (days + 6))


def scatter(rng: np.random.Generator, styles: Array, spread: float) -> Array:
    """Unit vectors near `styles`, pushed by noise whose length is about `spread`."""
    moved = styles + spread * rng.standard_normal(styles.shape) / math.sqrt(STYLE)
    return moved / np.linalg.norm(moved, axis=-1, keepdims=True)


def _blend(shared: Array, own: Array, part: float) -> Array:
    """A standard normal that takes `part` of its variance from `shared`."""
    return math.sqrt(part) * shared + math.sqrt(1 - part) * own


class Music:
    """The hidden catalogue. Its arrays have room for every release from `first_day` to before `last_day`."""

    kept = ("schedule", "tracks", "content", "artists", "track_count", "artist_count")

    def __init__(
        self, config: WorldConfig, seed: int, first_day: int, last_day: int, observed: Observed | None
    ) -> None:
        self.config, self.seed = config, seed
        self.schedule = {day: self._releases_on(day) for day in range(first_day, last_day)}
        releases = sum(self.schedule.values())
        artists = max(1, round(config.tracks / config.tracks_per_artist))
        if observed:
            artists = int(observed.artist.max()) + 1
        self.tracks = np.zeros(config.tracks + releases, TRACK)
        self.content = np.zeros((len(self.tracks), STYLE), np.float32)
        self.artists = np.zeros(artists + releases, ARTIST)
        self.track_count = self.artist_count = 0

        rng = generator(seed, Stream.CATALOGUE)
        self.genre_styles = scatter(rng, np.zeros((config.genres, STYLE)), 1.0).astype(np.float32)
        everyone = self._add_artists(rng, artists)
        makers = rng.permutation(np.concatenate([everyone, self._draw_artists(rng, config.tracks - artists)]))
        span = min(config.tracks / max(config.releases_per_day, 1e-9), OLDEST)
        released = (first_day - np.ceil(rng.uniform(0, span, config.tracks))) * DAY
        self._add_tracks(rng, observed.artist if observed else makers, released)
        self.oldest_first = np.argsort(released, kind="stable")
        if observed:
            self._adopt(rng, observed)

    @property
    def released(self) -> Array:
        return self.tracks[: self.track_count]

    def public(self) -> Catalogue:
        """What a service knows of the released tracks."""
        facts = {name: self.released[name].copy() for name in ("artist", "genre", "duration", "released")}
        return Catalogue(**facts, content=self.content[: self.track_count].copy())

    def plan_flood(self, day: int, count: int) -> None:
        """Add to a later day's releases."""
        self.schedule[day] += count
        self.tracks, self.artists = (
            join([rows, np.zeros(count, rows.dtype)]) for rows in (self.tracks, self.artists)
        )
        self.content = np.vstack([self.content, np.zeros((count, STYLE), np.float32)])

    def release(self, day: int) -> None:
        """Add the day's new tracks, and age the others."""
        rng, count = generator(self.seed, Stream.RELEASES, day), self.schedule.get(day, 0)
        known = self.artists[: self.artist_count]
        react(self.config, self.seed, day, known, self.released)
        debuts = count if known["retired"].all() else int(rng.binomial(count, self.config.debut_share))
        makers = np.concatenate([self._draw_artists(rng, count - debuts), self._add_artists(rng, debuts)])
        self._add_tracks(rng, makers, np.full(count, day * DAY))
        age = day - self.released["released"] / DAY
        self.released["freshness"] = np.exp2(-age / self.config.fresh_half_life)

    def discography(self) -> Array:
        """Track ids by artist, oldest first. Sets each artist's `first` and `last` to match."""
        counts = np.bincount(self.released["artist"], minlength=len(self.artists))
        self.artists["last"] = np.cumsum(counts)
        self.artists["first"] = self.artists["last"] - counts
        by_age = np.concatenate([self.oldest_first, np.arange(len(self.oldest_first), self.track_count)])
        places = np.sort(self.released["artist"][by_age].astype(np.int64) << 32 | np.arange(len(by_age)))
        return by_age[places & 0xFFFFFFFF].astype(np.int32)

    def shelves(self, day: int) -> tuple[Array, Array]:
        """Tracks by genre, each repeated in proportion to its visibility, and where each genre starts."""
        config, tracks = self.config, self.released
        order = np.argsort(tracks["genre"].astype(np.min_scalar_type(config.genres)), kind="stable")
        visibility = np.exp(config.fame_spread * tracks["fame"].astype(float))
        visibility *= 1 + config.fresh_visibility * tracks["freshness"]
        genres = tracks["genre"][order]
        in_genre = np.bincount(genres, minlength=config.genres)
        share = visibility[order] / np.bincount(genres, visibility[order])[genres]
        # Rounding at random, afresh each day, gives a track with less than one place its fair chance.
        places = SHELF_SPACE * in_genre[genres] * share
        places = (places + generator(self.seed, Stream.SHELVES, day).random(len(order))[order]).astype(int)
        starts = np.concatenate([[0], np.cumsum(np.bincount(genres, places, config.genres))])
        return np.repeat(order, places).astype(np.int32), starts.astype(np.int64)

    def _releases_on(self, day: int) -> int:
        friday = self.config.friday_share
        rate = self.config.releases_per_day * (1 - friday + 7 * friday * (day % 7 == FRIDAY))
        return int(generator(self.seed, Stream.RELEASE_SCHEDULE, day).poisson(rate))

    def _draw_artists(self, rng: np.random.Generator, count: int) -> Array:
        known = self.artists[: self.artist_count]
        output = known["output"].astype(float) * known["drive"] * ~known["retired"]
        return rng.choice(self.artist_count, count, p=output / output.sum() if count else None)

    def _adopt(self, rng: np.random.Generator, observed: Observed) -> None:
        """Replace what was drawn with what a log showed. Quality is hidden, so is drawn to suit fame."""
        config, tracks = self.config, self.released
        self.genre_styles = observed.genre_styles
        tracks["style"], tracks["fame"], tracks["genre"] = observed.style, observed.fame, observed.genre
        tracks["quality"] = _blend(observed.fame, tracks["quality"], config.fame_from_quality**2)
        tracks["duration"] = np.where(observed.duration > 0, observed.duration, tracks["duration"])
        self.content[: len(tracks)] = scatter(rng, observed.style, config.content_noise)
        # New releases take after one of the artist's tracks.
        self.artists["style"][observed.artist] = observed.style
        self.artists["genre"][observed.artist] = observed.genre

    def _add_artists(self, rng: np.random.Generator, count: int) -> Array:
        ids = np.arange(self.artist_count, self.artist_count + count)
        new = self.artists[self.artist_count : self.artist_count + count]
        size = 1 / np.sqrt(np.arange(1, self.config.genres + 1))
        new["genre"] = rng.choice(self.config.genres, count, p=size / size.sum())
        new["style"] = scatter(rng, self.genre_styles[new["genre"]], self.config.artist_spread)
        new["quality"], new["luck"] = rng.standard_normal((2, count))
        new["output"], new["drive"] = rng.lognormal(0, 0.7, count), 1
        self.artist_count += count
        return ids

    def _add_tracks(self, rng: np.random.Generator, makers: Array, released: Array) -> None:
        config, count, artists = self.config, len(makers), self.artists[makers]
        rows = slice(self.track_count, self.track_count + count)
        new, noise = self.tracks[rows], rng.standard_normal((3, count))
        new["artist"], new["genre"], new["released"] = makers, artists["genre"], released
        new["style"] = scatter(rng, artists["style"], config.track_spread)
        new["quality"] = _blend(artists["quality"], noise[0], ARTIST_PART)
        luck = _blend(artists["luck"], noise[1], ARTIST_PART)
        new["fame"] = _blend(new["quality"], luck, config.fame_from_quality**2)
        new["duration"] = np.round(config.track_seconds * np.exp(config.track_seconds_spread * noise[2])) + 1
        self.content[rows] = scatter(rng, new["style"], config.content_noise)
        self.track_count += count
