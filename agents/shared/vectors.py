"""Arithmetic on rows of vectors that needs no torch."""

import numpy as np

from simrec import Array


def unit(vectors: Array) -> Array:
    """Scale vectors [..., width] to length 1. Zeros stay zeros."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.maximum(lengths, 1e-6)
