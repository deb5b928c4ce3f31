"""The listeners' traits: those present at the start, then newcomers in the order they join."""

import numpy as np
from scipy.special import ndtr

from simrec.events import DAY, Array
from simrec.streams import Stream, generator
from simrec.world.catalogue import Music, poisson_ceiling, scatter
from simrec.world.config import WorldConfig
from simrec.world.observed import Observed
from simrec.world.state import FOLLOWS, INTERESTS, LISTENER

INTEREST_SPREAD = 0.3  # how far an interest lies from the track that sparked it
AUDITIONS = 4  # tracks among which a listener finds each interest


def most_listeners(config: WorldConfig, days: int) -> int:
    """A bound on the number of listeners that holds for every seed."""
    return config.listeners + poisson_ceiling(config.newcomers_per_day * config.listeners * days)


def _nearest_of(tracks: Array, people: Array, music: Music) -> Array:
    """For each interest, the one of `tracks` [listeners, INTERESTS, n] that is nearest in style."""
    fit = np.einsum("lind,lid->lin", music.tracks["style"][tracks], people["interests"])
    return np.take_along_axis(tracks, fit.argmax(-1)[..., None], -1)[..., 0]


def draw_listeners(
    config: WorldConfig, seed: int, music: Music, first_day: int, last_day: int, observed: Observed | None
) -> Array:
    arrivals = generator(seed, Stream.NEWCOMERS)
    newcomers = arrivals.poisson(config.newcomers_per_day * config.listeners * (last_day - first_day))
    count = config.listeners + newcomers
    people = np.zeros(count, LISTENER)
    people["id"] = people["key"] = np.arange(count)
    people["joined"][: config.listeners] = -np.inf
    people["joined"][config.listeners :] = np.sort(arrivals.uniform(first_day, last_day, newcomers)) * DAY
    people["likes"] = -1

    rng = generator(seed, Stream.LISTENERS)
    trait = rng.standard_normal((7, count))
    people["mainstream"], people["curiosity"] = ndtr(trait[0]), 2 * ndtr(trait[1])
    people["activity"] = np.exp(config.activity_spread * trait[2])
    people["absent"] = config.background_spread * trait[3]
    people["skippy"] = config.skip_spread * trait[4]
    people["vocal"] = config.rating_spread * trait[5]
    people["self_reliant"] = config.organic_spread * trait[6]
    # A uniform number to this power has mean `speaker_share`, with most listeners well below it.
    people["speaker"] = rng.random(count) ** (1 / max(config.speaker_share, 1e-9) - 1)

    # Each interest starts from a track: a famous one for mainstream listeners, any one for niche ones.
    heard = rng.integers(music.track_count, size=(count, INTERESTS, AUDITIONS))
    pull = 2 * people["mainstream"][:, None, None] * music.tracks["fame"][heard] + rng.gumbel(
        size=heard.shape
    )
    sparks = np.take_along_axis(heard, pull.argmax(-1)[..., None], -1)[..., 0]
    people["interests"] = scatter(rng, music.tracks["style"][sparks], INTEREST_SPREAD)
    if observed:
        # Listeners beyond those in the data take after them in turn.
        people["interests"] = observed.interests[np.arange(count) % len(observed.interests)]
        sparks = _nearest_of(rng.integers(music.track_count, size=(count, INTERESTS, 64)), people, music)
    people["follows"] = music.tracks["artist"][sparks][:, np.arange(FOLLOWS) % INTERESTS]
    weights = -np.sort(-rng.dirichlet(np.full(INTERESTS, 2.0), count))
    people["mood_odds"] = np.cumsum(weights, axis=1)
    return people


def shock(people: Array, share: float, music: Music, day: int) -> None:
    """Replace the main interest of a share of the listeners with one sparked by any track."""
    rng = generator(music.seed, Stream.TASTE_SHOCK, day)
    struck, sparks = (
        rng.random(len(people)) < share,
        (rng.random(len(people)) * music.track_count).astype(int),
    )
    people["interests"][struck, 0] = scatter(rng, music.tracks["style"][sparks], INTEREST_SPREAD)[struck]
