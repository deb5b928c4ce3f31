"""K-means whose fitting costs the same on any large catalogue."""

import warnings

import numpy as np
from scipy.cluster.vq import kmeans2

from simrec import Array

COMPARED_AT_ONCE = 1024  # vectors, which keeps the work within the processor's cache


def sample_rows(vectors: Array, most: int, rng: np.random.Generator) -> Array:
    """Return `most` of the rows of `vectors` at random, or all of them if there are no more."""
    if len(vectors) <= most:
        return vectors
    return vectors[rng.choice(len(vectors), most, replace=False)]


def fit_centres(vectors: Array, start: Array, rounds: int) -> Array:
    """Return the centres [clusters, width] of `vectors` [n, width], after some rounds from `start`."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "One of the clusters is empty")  # its centre stays where it was
        centres, _ = kmeans2(vectors, start, iter=rounds, minit="matrix")
    return centres


def nearest_centres(vectors: Array, centres: Array) -> Array:
    """Return the number of the centre that is nearest to each of `vectors` [n, width]."""
    half_squares = np.square(centres).sum(1) / 2
    nearest = np.empty(len(vectors), np.int64)
    for start in range(0, len(vectors), COMPARED_AT_ONCE):
        rows = slice(start, start + COMPARED_AT_ONCE)
        nearness = vectors[rows] @ centres.T
        nearness -= half_squares
        nearest[rows] = nearness.argmax(1)
    return nearest
