"""Taking a world's catalogue, tastes and friendships from a real log."""

import warnings

import numpy as np
from scipy import sparse
from scipy.cluster.vq import kmeans2
from scipy.sparse.linalg import svds
from scipy.special import ndtri
from scipy.stats import rankdata

from simrec.data.importing import ImportedLog
from simrec.data.track_facts import count, friend_pairs, track_facts
from simrec.errors import InputError
from simrec.events import Array, enjoyed, from_table
from simrec.world.catalogue import scatter
from simrec.world.config import WorldConfig
from simrec.world.observed import Observed
from simrec.world.state import INTERESTS, STYLE

NUDGE = 0.05  # noise on each style, which gives a direction even to a track of which nothing is known
ROUNDS = 5


def observe(log: ImportedLog, before: float) -> Observed:
    """From the events before a time, so that those after it can check the fit."""
    rng, facts, events = np.random.default_rng(0), track_facts(log), from_table(log.events)
    events = events[enjoyed(events) & ~(events["time"] >= before)]
    if not len(events):
        raise InputError(
            "--from-data takes tastes from enjoyed plays, and this log has only skips and dislikes."
        )
    shape = count(log, "listener"), count(log, "track")
    if min(shape) <= STYLE:
        raise InputError(
            f"--from-data needs more than {STYLE} listeners and tracks, not {shape[0]} and {shape[1]}."
        )
    plays = sparse.csr_array((np.ones(len(events)), (events["listener"], events["track"])), shape).sqrt()
    audience = np.bincount(plays.indices, minlength=shape[1])

    described = facts.embedding.shape[1] > STYLE
    style = scatter(rng, _directions(facts.embedding if described else _balanced(plays).T, rng), NUDGE)
    genre = facts.genres()
    if not genre.any():
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "One of the clusters is empty")  # it is dropped just below
            clusters = kmeans2(style, min(WorldConfig().genres, len(style)), minit="points", rng=rng)[1]
        genre = np.unique(clusters, return_inverse=True)[1]
    return Observed(
        genre_styles=scatter(rng, _sums(genre, style, genre.max() + 1), NUDGE).astype(np.float32),
        style=style.astype(np.float32),
        fame=ndtri(rankdata(audience) / (len(audience) + 1)),
        artist=facts.artists(),
        genre=genre,
        duration=facts.duration,
        interests=_interests(plays.tocoo(), style, rng).astype(np.float32),
        friends=friend_pairs(log.friends),
    )


def _balanced(plays: sparse.csr_array) -> sparse.csr_array:
    """Scaled so that neither heavy listeners nor hits set the directions."""
    rows, columns = (sparse.diags_array((plays.sum(axis) + 10) ** -0.5) for axis in (1, 0))
    return rows @ plays @ columns


def _directions(rows: Array | sparse.csc_array, rng: np.random.Generator) -> Array:
    """Each row's unit vector in the leading singular directions, less the part that all rows share."""
    left, strength, _ = svds(rows, STYLE, rng=rng)
    vectors = left * strength
    known = np.linalg.norm(vectors, axis=1) > 1e-9
    vectors[known] = scatter(rng, vectors[known], 0)
    vectors[known] = scatter(rng, vectors[known] - vectors[known].mean(0), 1e-6)
    return vectors


def _sums(group: Array, vectors: Array, groups: int) -> Array:
    return np.stack([np.bincount(group, column, groups) for column in vectors.T], 1)


def _interests(plays: sparse.coo_array, style: Array, rng: np.random.Generator) -> Array:
    """Spherical k-means of each listener's enjoyed tracks, all listeners at once, largest cluster first."""
    listeners, heard = plays.shape[0], style[plays.col]
    cluster = rng.integers(INTERESTS, size=len(heard))
    for _ in range(ROUNDS):
        sums = _sums(plays.row * INTERESTS + cluster, plays.data[:, None] * heard, listeners * INTERESTS)
        sums = sums.reshape(listeners, INTERESTS, STYLE)
        # A cluster left empty takes after the listener's other ones.
        centres = scatter(rng, sums + 0.01 * sums.sum(1, keepdims=True), 1e-4)
        cluster = np.argmax([(centres[plays.row, i] * heard).sum(1) for i in range(INTERESTS)], 0)
    return np.take_along_axis(centres, np.argsort(-np.linalg.norm(sums, axis=2))[..., None], 1)
