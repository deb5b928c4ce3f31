"""Taking a world's catalogue, tastes and friendships from a real log."""

import warnings

import numpy as np
from scipy import sparse
from scipy.cluster.vq import kmeans2
from scipy.sparse.linalg import svds
from scipy.special import ndtri
from scipy.stats import rankdata

from simrec.data.importing import ImportedLog
from simrec.data.track_facts import dense_ids, friend_pairs, listener_count, track_count, track_facts
from simrec.errors import InputError
from simrec.events import Array, enjoyed, from_table
from simrec.world.catalogue import scatter
from simrec.world.config import WorldConfig
from simrec.world.observed import Observed
from simrec.world.state import INTERESTS, STYLE

NUDGE = 0.05  # noise on each style, which gives a direction even to a track of which nothing is known
CLUSTERING_ROUNDS = 5
PRIOR_PLAYS = 10  # keeps the balancing from blowing up a listener or a track with hardly any plays


def observe(log: ImportedLog, before: float) -> Observed:
    """Estimate a world's catalogue, tastes and friendships from a log.

    Only the events before a time are used, so that those after it can check the fit.
    """
    rng = np.random.default_rng(0)
    facts = track_facts(log)
    plays = _enjoyed_plays(log, before)
    tracks = plays.shape[1]

    has_embeddings = facts.embedding.shape[1] > STYLE
    description = facts.embedding if has_embeddings else _balanced(plays).T
    style = scatter(rng, _directions(description, rng), NUDGE)
    genre = facts.genres()
    if not genre.any():
        genre = _cluster_genres(style, rng)
    genre_sums = _sum_by_group(style, group=genre, groups=genre.max() + 1)
    genre_styles = scatter(rng, genre_sums, NUDGE)
    interests = _interests(plays.tocoo(), style, rng)
    audience = np.bincount(plays.indices, minlength=tracks)
    return Observed(
        genre_styles=genre_styles.astype(np.float32),
        style=style.astype(np.float32),
        fame=ndtri(rankdata(audience) / (tracks + 1)),
        artist=facts.artists(),
        genre=genre,
        duration=facts.duration,
        interests=interests.astype(np.float32),
        friends=friend_pairs(log.friends),
        original_id=np.array(log.tracks["original"].to_pylist(), dtype=str) if log.tracks else None,
    )


def _enjoyed_plays(log: ImportedLog, before: float) -> sparse.csr_array:
    """Return the square root of each listener's enjoyed plays of each track, as [listeners, tracks]."""
    events = from_table(log.events)
    is_late = events["time"] >= before  # false for an event without a time
    events = events[enjoyed(events) & ~is_late]
    if not len(events):
        raise InputError(
            "--from-data takes tastes from enjoyed plays, and this log has only skips and dislikes."
        )
    listeners = listener_count(log)
    tracks = track_count(log)
    if min(listeners, tracks) <= STYLE:
        raise InputError(
            f"--from-data needs more than {STYLE} listeners and tracks, not {listeners} and {tracks}."
        )
    cells = (events["listener"], events["track"])
    counts = sparse.csr_array((np.ones(len(events)), cells), shape=(listeners, tracks))
    return counts.sqrt()


def _balanced(plays: sparse.csr_array) -> sparse.csr_array:
    """Scale the plays so that neither heavy listeners nor hits set the directions."""
    listener_weight = (plays.sum(axis=1) + PRIOR_PLAYS) ** -0.5
    track_weight = (plays.sum(axis=0) + PRIOR_PLAYS) ** -0.5
    return sparse.diags_array(listener_weight) @ plays @ sparse.diags_array(track_weight)


def _directions(rows: Array | sparse.csc_array, rng: np.random.Generator) -> Array:
    """Return each row's unit vector in the leading singular directions, less the part that all rows share."""
    left, strength, _ = svds(rows, STYLE, rng=rng)
    vectors = left * strength
    known = np.linalg.norm(vectors, axis=1) > 1e-9
    vectors[known] = scatter(rng, vectors[known], 0)
    centred = vectors[known] - vectors[known].mean(axis=0)
    vectors[known] = scatter(rng, centred, 1e-6)
    return vectors


def _cluster_genres(style: Array, rng: np.random.Generator) -> Array:
    genres = min(WorldConfig().genres, len(style))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "One of the clusters is empty")  # `dense_ids` drops it
        _, clusters = kmeans2(style, genres, minit="points", rng=rng)
    return dense_ids(clusters)


def _sum_by_group(vectors: Array, group: Array, groups: int) -> Array:
    sums = [np.bincount(group, weights=column, minlength=groups) for column in vectors.T]
    return np.stack(sums, axis=1)


def _interests(plays: sparse.coo_array, style: Array, rng: np.random.Generator) -> Array:
    """Cluster each listener's enjoyed tracks by spherical k-means, for all listeners at once.

    The result is [listeners, INTERESTS, STYLE], with each listener's largest cluster first.
    """
    listeners = plays.shape[0]
    heard = style[plays.col]
    weighted = plays.data[:, None] * heard
    cluster = rng.integers(INTERESTS, size=len(heard))
    for _ in range(CLUSTERING_ROUNDS):
        sums = _sum_by_group(weighted, group=plays.row * INTERESTS + cluster, groups=listeners * INTERESTS)
        sums = sums.reshape(listeners, INTERESTS, STYLE)
        # A cluster left empty takes after the listener's other ones.
        overall = sums.sum(axis=1, keepdims=True)
        centres = scatter(rng, sums + 0.01 * overall, 1e-4)
        similarity = [(centres[plays.row, interest] * heard).sum(axis=1) for interest in range(INTERESTS)]
        cluster = np.argmax(similarity, axis=0)
    largest_first = np.argsort(-np.linalg.norm(sums, axis=2))
    return np.take_along_axis(centres, largest_first[..., None], axis=1)
