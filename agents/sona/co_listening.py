"""Vectors for tracks from what is heard near them, for a log that says nothing of their content."""

import numpy as np
from scipy import sparse

from simrec import Array, enjoyed

from ..shared.vectors import unit
from ..shared.windows import Timelines

SPAN = 5  # of a listener's enjoyed plays, within which two tracks count as heard together
ACROSS_SESSIONS = 0.1  # weight of a pair from two sessions, which is all that a log of ratings may have
ROUNDS = 10  # of subspace iteration


def _co_listening(timelines: Timelines) -> sparse.csr_array:
    """Return how often each two tracks were heard together, as a symmetric matrix [tracks, tracks]."""
    rows = timelines.order[enjoyed(timelines.events)[timelines.order]]
    listener = timelines.events["listener"][rows]
    session = timelines.events["session"][rows]
    track = timelines.events["track"][rows]
    shape = (timelines.tracks, timelines.tracks)
    counts = sparse.csr_array(shape, dtype=np.float32)
    for gap in range(1, SPAN + 1):
        same_listener = listener[:-gap] == listener[gap:]
        first = np.flatnonzero(same_listener & (track[:-gap] != track[gap:]))
        second = first + gap
        weights = np.where(session[first] == session[second], 1, ACROSS_SESSIONS).astype(np.float32)
        counts += sparse.csr_array((weights, (track[first], track[second])), shape=shape)
    return counts + counts.T


def co_listening_vectors(timelines: Timelines, width: int, rng: np.random.Generator) -> Array:
    """Return a spectral embedding [tracks, width] of the graph of tracks that are heard together.

    Each vector has length 1, or is zero if its track was heard with no other.
    """
    counts = _co_listening(timelines)
    degrees = counts.sum(1)
    # Adding the mean keeps a few tracks that are heard only with each other from taking a whole dimension.
    scale = sparse.diags_array(1 / np.sqrt(degrees + degrees.mean() + 1e-9))
    graph = scale @ counts @ scale
    # Subspace iteration finds every copy of a repeated eigenvalue, as separate groups of tracks give.
    basis = rng.standard_normal((timelines.tracks, width))
    for _ in range(ROUNDS):
        basis, _ = np.linalg.qr(graph @ basis)
    vectors = np.zeros((timelines.tracks, width), np.float32)
    # One more product weighs each direction by its eigenvalue, so that those of noise count for little.
    vectors[:, : basis.shape[1]] = unit(graph @ basis)
    return vectors
