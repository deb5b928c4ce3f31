"""Grouping events by a key."""

import numpy as np
from scipy import sparse

from simrec import Array


def grouped(key: Array, keys: int) -> tuple[Array, Array]:
    """The rows in stable order of `key`, and where each key's start, then the end."""
    # Building a sparse matrix is a counting sort.
    rows = sparse.csr_array((np.ones(len(key), bool), (key, np.arange(len(key)))), (keys, len(key)))
    return rows.indices, rows.indptr
