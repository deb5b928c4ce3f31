"""Bad cases: irrelevant pairs of a query and a track, from which Mobius learns its third class."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding

from simrec import Array

from ..shared.windows import Windows
from .judge import relevance
from .towers import BAD, Towers, cross_logits, log_click


def bad_case_loss(
    towers: Towers, windows: Windows, used: Array, queries: Tensor, habits: Tensor, rng: np.random.Generator
) -> Tensor:
    """Pair every query with some tracks, draw among the irrelevant pairs, and return their summed loss.

    `queries` [examples, classes, width] and `habits` [examples, classes] are of the targets marked `used`.
    """
    config = towers.config
    tracks = towers.tracks
    joined = rng.choice(windows.targets["track"][used], config.cross_join)
    from_catalogue = round(config.cross_join * config.catalogue_share)
    joined[:from_catalogue] = rng.integers(len(tracks), size=from_catalogue)
    vectors = towers.track_vectors(joined, windows.fold)

    with torch.no_grad():
        judged = tracks.where(used, relevance(windows, joined[None], tracks))
        chances = (judged < config.irrelevant_below).float()  # [examples, joined]
        if config.bad_cases == "active":
            click_rates = log_click(cross_logits(queries, vectors, habits)).exp()
            chances *= click_rates + 1e-9
        cumulative = chances.cumsum(1)
        totals = cumulative[:, -1:]
        draws = tracks.tensor(rng.random((len(queries), config.bad_per_example), np.float32))
        drawn = torch.searchsorted(cumulative, draws * totals, right=True).clamp(max=len(joined) - 1)

    chosen = embedding(drawn, vectors.flatten(1)).unflatten(-1, vectors.shape[1:])
    logits = (queries[:, None] * chosen).sum(-1) + habits[:, None]
    losses = -logits.log_softmax(-1)[..., BAD]
    # A query to which every joined track is relevant has no bad case.
    return (losses * (totals > 0)).sum()
