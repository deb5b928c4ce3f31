"""Approximate retrieval on faiss. This module must not import torch: see `index_process`.

No single inner product orders a three-way softmax, so an index searches by
z_click - (z_unclick + z_bad) / 2, and what it returns is rescored exactly.
"""

import math

import faiss
import numpy as np

from simrec import Array

from ..shared.vectors import unit

SUBSPACES = 32
BITS = 4  # 16 centroids a subspace train in a moment, and faiss scans them with SIMD look-ups
ROTATION_ROUNDS = 5
PROBED = 0.25  # share of an inverted file's lists that a search reads
MAX_TRAINING = 10_000  # tracks


class Index:
    """An index that is fitted to `vectors` [tracks, classes, width], and then filled.

    The kind `ann` searches by cosine, blind to the business weight. `opq` searches compressed vectors by
    inner product, with the log of the weight as one more dimension.
    """

    def __init__(self, kind: str, vectors: Array, log_weight: Array, threads: int) -> None:
        faiss.omp_set_num_threads(threads)
        self.kind = kind
        keys = self._keys(vectors, log_weight)
        sample = keys[:: math.ceil(len(keys) / MAX_TRAINING)]
        width = keys.shape[1]
        if kind == "ann":
            self.index = self._inverted_file(width, lists=math.isqrt(len(sample)))
        else:
            self.index = self._rotated_codes(width)
            # Fitting the rotation needs as many rows as columns.
            sample = np.resize(sample, (max(len(sample), width), width))
        self.index.train(sample)

    def fill(self, vectors: Array, log_weight: Array) -> None:
        """Replace the tracks in the index, and keep its quantiser."""
        self.index.reset()
        self.index.add(self._keys(vectors, log_weight))

    def search(self, queries: Array, count: int) -> Array:
        """Return track ids [batch, count], padded with -1, for `queries` [batch, classes, width]."""
        classes = queries.shape[1]
        signs = np.full((classes, 1), -1 / (classes - 1), np.float32)
        signs[0] = 1  # the click
        keys = self._keys(queries * signs, np.ones(len(queries)))
        _, tracks = self.index.search(keys, count)
        return tracks

    def bytes(self) -> int:
        """Return the size of the index."""
        return len(faiss.serialize_index(self.index))

    def _inverted_file(self, width: int, lists: int) -> faiss.Index:
        index = faiss.IndexIVFFlat(faiss.IndexFlatIP(width), width, lists, faiss.METRIC_INNER_PRODUCT)
        index.nprobe = int(PROBED * lists) + 1
        index.cp.min_points_per_centroid = 1  # or faiss warns of a small catalogue
        return index

    def _rotated_codes(self, width: int) -> faiss.Index:
        codes = faiss.IndexPQFastScan(width, SUBSPACES, BITS, faiss.METRIC_INNER_PRODUCT)
        codes.pq.cp.min_points_per_centroid = 1
        # The rotation only points to its quantiser, so this object keeps that alive.
        self._rotation_quantiser = faiss.ProductQuantizer(width, SUBSPACES, BITS)
        self._rotation_quantiser.cp.min_points_per_centroid = 1
        rotation = faiss.OPQMatrix(width, SUBSPACES)
        rotation.niter = rotation.niter_pq_0 = ROTATION_ROUNDS
        rotation.pq = self._rotation_quantiser
        return faiss.IndexPreTransform(rotation, codes)

    def _keys(self, vectors: Array, last_column: Array) -> Array:
        flat = vectors.reshape(len(vectors), -1)
        if self.kind == "ann":
            return unit(flat)
        missing = -(flat.shape[1] + 1) % SUBSPACES
        padding = np.zeros((len(flat), missing))
        return np.hstack([flat, last_column[:, None], padding], dtype=np.float32)
