"""Approximate retrieval on faiss. This module alone loads it, because its OpenMP can clash with torch's.

No single inner product orders a three-way softmax, so an index searches by
z_click - (z_unclick + z_bad) / 2, and what it returns is rescored exactly.
"""

import faiss
import numpy as np

from simrec import Array

from ..shared.tracks import unit

SUBSPACES = 16
PROBED = 0.25  # share of an inverted file's lists that a search reads
MAX_TRAINING = 10_000


class Index:
    """`ann` searches by cosine, blind to the business weight. `opq` searches compressed vectors by inner
    product, with the log of the weight as one more dimension."""

    def __init__(self, kind: str, vectors: Array, log_weight: Array, threads: int) -> None:
        faiss.omp_set_num_threads(threads)
        self.kind = kind
        keys = self._keys(vectors, log_weight)
        sample, width = keys[:: -(-len(keys) // MAX_TRAINING)], keys.shape[1]
        if kind == "ann":
            lists = int(len(sample) ** 0.5)
            inverted = faiss.IndexIVFFlat(faiss.IndexFlatIP(width), width, lists, faiss.METRIC_INNER_PRODUCT)
            inverted.nprobe, inverted.cp.min_points_per_centroid = int(PROBED * lists) + 1, 1
            self.index: faiss.Index = inverted
        else:
            # 16 centroids a subspace train in a moment, and faiss scans them with SIMD look-ups.
            codes = faiss.IndexPQFastScan(width, 2 * SUBSPACES, 4, faiss.METRIC_INNER_PRODUCT)
            rotation, self._trainer = (
                faiss.OPQMatrix(width, 2 * SUBSPACES),
                faiss.ProductQuantizer(width, 2 * SUBSPACES, 4),
            )
            rotation.niter, rotation.niter_pq_0, rotation.pq = 5, 5, self._trainer
            codes.pq.cp.min_points_per_centroid = self._trainer.cp.min_points_per_centroid = 1
            self.index = faiss.IndexPreTransform(rotation, codes)
            sample = np.resize(sample, (max(len(sample), width), width))
        self.index.train(sample)

    def fill(self, vectors: Array, log_weight: Array) -> None:
        self.index.reset()
        self.index.add(self._keys(vectors, log_weight))

    def search(self, queries: Array, count: int) -> Array:
        """Track ids [batch, count], padded with -1, for `queries` [batch, classes, width]."""
        signs = np.array([1] + [-1 / (queries.shape[1] - 1)] * (queries.shape[1] - 1), np.float32)
        return self.index.search(self._keys(queries * signs[:, None], np.ones(len(queries))), count)[1]

    def bytes(self) -> int:
        return len(faiss.serialize_index(self.index))

    def _keys(self, vectors: Array, extra: Array) -> Array:
        flat = vectors.reshape(len(vectors), -1)
        if self.kind == "ann":
            return unit(flat)
        padding = np.zeros((len(flat), -(flat.shape[1] + 1) % (2 * SUBSPACES)))
        return np.hstack([flat, extra[:, None], padding], dtype=np.float32)
