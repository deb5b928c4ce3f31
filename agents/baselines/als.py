"""`als`: implicit-feedback matrix factorisation (Hu, Koren and Volinsky, 2008), from `implicit`."""

from itertools import pairwise

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from pydantic import Field
from scipy import sparse
from scipy.linalg import blas, lapack
from threadpoolctl import ThreadpoolController

from simrec import AgentError, Array, Count, Estimate, Setup, Training, Workload

from ..shared.budget import Budget
from .matrix import MatrixAgent, MatrixConfig, tracks_with_weight
from .own_plays import RepeatTerms, Weight

STARTING_NOISE = 0.01  # standard deviation of a new track's vector

# Measured, for `estimate_resources`. The times are for one factor.
VECTOR_COPIES = 4  # old and new, each also whitened
SECONDS_PER_EVENT = 1.5e-9
SECONDS_PER_PRODUCT = 1.7e-10
SOLVING_SECONDS = 5e-9
SCORING_SECONDS = 3e-11


class ALSRepeatTerms(RepeatTerms):
    """The repeat terms, with the weights that `tools/tune_baselines.py` found."""

    plays: Weight = -0.3
    """Weight of all of the listener's plays of the track."""
    enjoyed: Weight = -0.15
    """Weight of the enjoyed plays."""
    recency: Weight = -0.3
    """Weight of having played the track lately."""


class ALSConfig(MatrixConfig):
    repeats: ALSRepeatTerms = ALSRepeatTerms()
    """Terms for the listener's own past with a track."""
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
    """Solve least squares with a penalty of 1, for `inputs` [n, factors] and `targets` [n].

    It goes through the smaller of the two products of `inputs` with itself.
    """
    is_wide = len(inputs) < inputs.shape[1]
    product = blas.ssyrk(1, inputs.T, trans=is_wide, lower=True)
    product.T.flat[:: len(product) + 1] += 1  # the diagonal
    right_side = targets if is_wide else targets @ inputs
    _, solution, failed = lapack.sposv(product, right_side, lower=True, overwrite_a=True)
    if failed:
        raise AgentError("a listener's equations have no one solution. Lower its confidence")
    if is_wide:
        return solution @ inputs
    return solution


class ALS(MatrixAgent):
    """Learns a vector for each track, and fits the listener's vector to their history at each request."""

    Config = ALSConfig
    config: ALSConfig
    kept = (*MatrixAgent.KEPT, "budget", "listeners", "known", "tracks")
    transient = ("pools",)
    cost = 12

    @classmethod
    def estimate_resources(cls, config: ALSConfig, workload: Workload) -> Estimate:
        factors = config.factors
        numbers = (workload.listeners + workload.played_tracks) * factors
        sweep_seconds = factors * (SECONDS_PER_EVENT * workload.events + SECONDS_PER_PRODUCT * numbers)
        model = Estimate(
            state_bytes=VECTOR_COPIES * np.float32().nbytes * numbers,
            warm_start_seconds=sweep_seconds * max(workload.budget * config.warm_start, 1),
            daily_seconds=sweep_seconds * workload.budget * config.per_day,
            request_seconds=SOLVING_SECONDS * factors**2 + SCORING_SECONDS * workload.played_tracks * factors,
        )
        return super().estimate_resources(config, workload) + model

    def __init__(self, config: ALSConfig, setup: Setup) -> None:
        super().__init__(config, setup)
        self.budget = Budget(setup, config.warm_start, config.per_day)
        self.pools = ThreadpoolController()
        self.listeners = np.zeros((setup.capacity.listeners, config.factors), np.float32)
        self.known = np.zeros(0, int)  # the tracks that have a vector
        self.tracks = np.zeros((0, config.factors), np.float32)  # [known, factors]
        self.restored()

    def restored(self) -> None:
        """Work out `whitened`: the tracks' vectors in a basis that makes fitting a listener cheap.

        In that basis, the part of the normal equations that all listeners share is the identity.
        """
        gram = self.tracks.T @ self.tracks
        spreads, axes = np.linalg.eigh(gram.astype(float))
        basis = axes / np.sqrt(spreads.clip(min=0) + self.config.regularization)
        self.whitened = self.tracks @ basis.astype(np.float32)

    def learn(self, training: Training) -> None:
        super().learn(training)
        self.budget.earn(training)
        if not len(training.events):
            return
        sweeps = self.budget.spend()
        if not len(self.known):
            # However small the budget, a model with no sweep at all would be `popular` under another name.
            sweeps = max(sweeps, 1)
        if sweeps:
            self._fit(self._confidence(self.matrix(training)), sweeps)

    def _fit(self, confidence: sparse.csr_array, sweeps: int) -> None:
        known = tracks_with_weight(confidence)
        if not len(known):
            return
        # implicit runs its own threads, and asks that BLAS run none beneath them.
        with self.pools.limit(limits=1, user_api="blas"):
            model = AlternatingLeastSquares(
                factors=self.config.factors,
                regularization=self.config.regularization,
                iterations=sweeps,
                num_threads=self.setup.threads,
            )
            model.user_factors = self.listeners
            model.item_factors = self._starting_vectors(known)
            # implicit warns about any class but `csr_matrix`. The conversion copies nothing.
            model.fit(sparse.csr_matrix(confidence[:, known]), show_progress=False)
        self.known = known
        self.listeners = model.user_factors
        self.tracks = model.item_factors
        self.restored()

    def _starting_vectors(self, tracks: Array) -> Array:
        """Return the present vector of each of `tracks`, or noise for a new one: [len(tracks), factors]."""
        factors = self.config.factors
        vectors = np.empty((len(tracks), factors), np.float32)
        is_old = np.isin(tracks, self.known)
        old_rows = self.known.searchsorted(tracks[is_old])
        vectors[is_old] = self.tracks[old_rows]
        # All-zero vectors are a fixed point of ALS.
        new = np.count_nonzero(~is_old)
        vectors[~is_old] = STARTING_NOISE * self.rng.standard_normal((new, factors), np.float32)
        return vectors

    def affinity(self, tastes: sparse.csr_array) -> Array:
        listeners = self._fold_in(self._confidence(tastes)[:, self.known])
        scores = np.zeros(tastes.shape, np.float32)
        scores[:, self.known] = listeners @ self.whitened.T
        return scores

    def _fold_in(self, rows: sparse.csr_array) -> Array:
        """Return the whitened vector [rows, factors] that best fits each row of confidences [rows, known].

        implicit solves the same normal equations, but more slowly, since it builds them a track at a time.
        """
        listeners = np.zeros((rows.shape[0], self.config.factors), np.float32)
        confidence = rows.data.astype(np.float32)
        roots = np.sqrt((confidence - 1).clip(min=1e-7))
        targets = confidence / roots
        with self.pools.limit(limits=1, user_api="blas"):  # threads only slow such small matrices down
            for row, (start, end) in enumerate(pairwise(rows.indptr.tolist())):
                if start == end:
                    continue
                heard = self.whitened.take(rows.indices[start:end], axis=0)
                heard *= roots[start:end, None]
                listeners[row] = _ridge(heard, targets[start:end])
        return listeners

    def _confidence(self, matrix: sparse.csr_array) -> sparse.csr_array:
        """Turn weights into confidences, in place, and return the matrix."""
        matrix.data = 1 + self.config.confidence * matrix.data
        return matrix
