"""`als`: implicit-feedback matrix factorisation (Hu, Koren and Volinsky, 2008), from `implicit`."""

from itertools import pairwise

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from pydantic import Field
from scipy import sparse
from scipy.linalg import blas, lapack
from threadpoolctl import ThreadpoolController

from simrec import AgentError, Array, Count, Setup, Training

from ..shared.budget import Budget
from .matrix import MatrixAgent, MatrixConfig


class ALSConfig(MatrixConfig):
    factors: Count = Field(128, ge=1, le=1024)
    """Length of a listener's or a track's vector."""
    regularization: float = Field(30.0, gt=0)
    """L2 penalty on those vectors."""
    confidence: float = Field(15.0, gt=0)
    """Confidence gained per unit of a listener's weight for a track."""
    warm_start: Count = Field(15, ge=1)
    """Sweeps over the matrix before the agent first serves."""
    per_day: float = Field(4, ge=0)
    """Sweeps per simulated day."""


def _ridge(inputs: Array, targets: Array) -> Array:
    """Least squares with a penalty of 1, through the smaller of the two products of `inputs` with itself."""
    wide = len(inputs) < inputs.shape[1]
    product = blas.ssyrk(1, inputs.T, trans=wide, lower=True)
    product.T.flat[:: len(product) + 1] += 1
    _, solved, failed = lapack.sposv(
        product, targets if wide else targets @ inputs, lower=True, overwrite_a=True
    )
    if failed:
        raise AgentError("a listener's equations have no one solution. Lower its confidence")
    return solved @ inputs if wide else solved


class ALS(MatrixAgent):
    Config = ALSConfig
    config: ALSConfig
    kept = (*MatrixAgent.KEPT, "budget", "listeners", "known", "tracks")
    cost = 12

    def __init__(self, config: ALSConfig, setup: Setup) -> None:
        super().__init__(config, setup)
        self.budget = Budget(setup, config.warm_start, config.per_day)
        self.pools = ThreadpoolController()
        self.listeners = np.zeros((setup.capacity.listeners, config.factors), np.float32)
        # Only tracks that someone has enjoyed have a vector. In a large catalogue they are few.
        self.known, self.tracks = np.zeros(0, int), np.zeros((0, config.factors), np.float32)
        self.restored()

    def restored(self) -> None:
        """In the basis of `whitened`, the part of the normal equations that all listeners share is I."""
        spreads, axes = np.linalg.eigh((self.tracks.T @ self.tracks).astype(float))
        scaled = axes / np.sqrt(spreads.clip(0) + self.config.regularization)
        self.whitened = self.tracks @ scaled.astype(np.float32)

    def learn(self, training: Training) -> None:
        super().learn(training)
        self.budget.earn(training)
        # However small the budget, a model with no sweep at all would be `popular` under another name.
        if len(training.events) and (sweeps := self.budget.spend() or int(not len(self.known))):
            self._fit(self._confidence(self.matrix(training)), sweeps)

    def _fit(self, matrix: sparse.csr_matrix, sweeps: int) -> None:
        config, known = self.config, np.flatnonzero(matrix.getnnz(0))
        if not len(known):
            return
        # All-zero vectors are a fixed point of ALS, so tracks without one start from noise.
        tracks, old = np.empty((len(known), config.factors), np.float32), np.isin(known, self.known)
        tracks[~old] = 0.01 * self.rng.standard_normal(((~old).sum(), config.factors), np.float32)
        tracks[old] = self.tracks[self.known.searchsorted(known[old])]
        # implicit runs its own threads, and asks that BLAS run none beneath them.
        with self.pools.limit(limits=1, user_api="blas"):
            model = AlternatingLeastSquares(
                config.factors, config.regularization, iterations=sweeps, num_threads=self.setup.threads
            )
            model.user_factors, model.item_factors = self.listeners, tracks
            model.fit(matrix[:, known], show_progress=False)
        self.known, self.listeners, self.tracks = known, model.user_factors, model.item_factors
        self.restored()

    def affinity(self, tastes: sparse.csr_matrix) -> Array:
        """Each listener's vector solves the normal equations, which implicit builds one track at a time."""
        rows, scores = self._confidence(tastes)[:, self.known], np.zeros(tastes.shape, np.float32)
        listeners = np.zeros((len(scores), self.config.factors), np.float32)
        confidence = rows.data.astype(np.float32)
        roots = np.sqrt((confidence - 1).clip(1e-7))
        with self.pools.limit(limits=1, user_api="blas"):  # threads only slow such small matrices down
            for row, (start, end) in enumerate(pairwise(rows.indptr.tolist())):
                if start < end:
                    heard = self.whitened.take(rows.indices[start:end], 0)
                    heard *= roots[start:end, None]
                    listeners[row] = _ridge(heard, confidence[start:end] / roots[start:end])
        scores[:, self.known] = listeners @ self.whitened.T
        return scores

    def _confidence(self, matrix: sparse.csr_matrix) -> sparse.csr_matrix:
        matrix.data = 1 + self.config.confidence * matrix.data
        return matrix
