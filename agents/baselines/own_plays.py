"""A listener's own past with each track: what `repeat` serves by, and what `als` and `itemknn` can add."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator
from scipy import sparse

from simrec import DAY, Array, Requests, Settings, enjoyed

Weight = Annotated[float, Field(ge=-100, le=100)]
Decay = Annotated[float, Field(gt=0, le=1)]
"""What a play counts for after one day, where a new one counts 1."""


def decayed_counts(requests: Requests, counted: Array, decay: float, tracks: int) -> sparse.csr_array:
    """Return each request's count of plays by track, [batch, tracks].

    `counted` [batch, history] marks the plays that count. Each adds `decay` to the power of its age in days.
    """
    history = requests.history
    rows = np.nonzero(counted)[0]
    age = requests.time[rows] - history["time"][counted]
    weights = decay ** (age / DAY)
    columns = history["track"][counted]
    return sparse.csr_array((weights, (rows, columns)), shape=(len(requests), tracks))


class RepeatTerms(Settings):
    """Weights of a listener's own past with a track. Each multiplies log(1 + a decayed count of plays).

    Their sum is added to the model's score, in units of the highest score that it gives the listener.
    """

    plays: Weight = 0.0
    """Weight of all of the listener's plays of the track."""
    enjoyed: Weight = 0.0
    """Weight of the enjoyed plays."""
    skips: Weight = 0.0
    """Weight of the plays that were skipped or disliked."""
    decay: Decay = 0.9
    """For those three, a play counts this to the power of its age in days."""
    recency: Weight = 0.0
    """Weight of having played the track lately. Below 0, it rests a track after a play."""
    recency_decay: Decay = 0.5
    """For `recency`, a play counts this to the power of its age in days."""

    @model_validator(mode="after")
    def _uses_its_decays(self) -> Self:
        fields = type(self).model_fields
        if self.decay != fields["decay"].default and not (self.plays or self.enjoyed or self.skips):
            raise ValueError("decay is unused while plays, enjoyed and skips are all 0")
        if self.recency_decay != fields["recency_decay"].default and not self.recency:
            raise ValueError("recency_decay is unused while recency is 0")
        return self


def add_repeat_terms(scores: Array, requests: Requests, terms: RepeatTerms) -> None:
    """Add the terms to a model's `scores` [batch, tracks], in place."""
    if not (terms.plays or terms.enjoyed or terms.skips or terms.recency):
        return
    # A neighbour model's scores grow with the length of a history, so no fixed unit would suit everybody.
    highest = scores.max(axis=1)
    unit = np.where(highest > 0, highest, 1)

    is_play = requests.history["track"] >= 0
    is_enjoyed = enjoyed(requests.history)
    for weight, counted, decay in (
        (terms.plays, is_play, terms.decay),
        (terms.enjoyed, is_enjoyed, terms.decay),
        (terms.skips, is_play & ~is_enjoyed, terms.decay),
        (terms.recency, is_play, terms.recency_decay),
    ):
        if weight:
            counts = decayed_counts(requests, counted, decay, tracks=scores.shape[1]).tocoo()
            term = weight * np.log1p(counts.data)
            scores[counts.row, counts.col] += unit[counts.row] * term
