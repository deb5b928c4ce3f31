"""The ranker: a feed-forward network on many features, whose odds are the expected listening time."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, softplus

from simrec import MINUTE, Array, Events, enjoyed

from ..shared.compiled import compiled
from ..shared.context import finished
from ..shared.features import FEATURES
from ..shared.layers import MLP, weighted_mean
from .config import CascadeConfig

TIME, ENJOY, LIKE = HEADS = range(3)
KNOTS = 9
ZERO, HALF, STEP = np.array([0, 0.5, 1 / (KNOTS - 1)], np.float32)


def time_loss(logits: Tensor, minutes: Tensor, positive: Tensor, form: str) -> Tensor:
    """Weighted logistic loss of each impression. See `CascadeConfig.time_loss` for the forms."""
    as_positive = positive * (1.0 if form == "unweighted" else minutes)
    as_negative = 1.0 if form == "exact" else 1 - positive
    return as_positive * softplus(-logits) + as_negative * softplus(logits)


@compiled
def _with_ranks(features: Array, knots: Array, slopes: Array, out: Array) -> None:
    """`out` starts as zeros. Each of the short loops runs on vector units."""
    count, width = knots.shape[1], features.shape[1]
    for row in range(len(features)):
        plain, into = features[row], out[row]
        rank, square, root = into[width:], into[width + count :], into[width + 2 * count :]
        for knot in range(len(slopes)):
            for at in range(count):
                rank[at] += min(max((plain[at] - knots[knot, at]) * slopes[knot, at], ZERO), STEP)
        for at in range(count):
            square[at], root[at] = rank[at] * rank[at] - HALF, np.sqrt(rank[at]) - HALF
        for at in range(count):
            rank[at] -= HALF
        for at in range(width):
            into[at] = plain[at]


class Quantiles(nn.Module):
    """Adds each leading feature's rank among the training examples, x, then x squared and its root, centred.

    Ranks flatten the tails, where the best candidates are, so the plain values stay too.
    """

    knots: Tensor

    def __init__(self, features: int) -> None:
        super().__init__()
        self.register_buffer("knots", torch.linspace(0, 1, KNOTS).expand(features, -1).clone())

    def fit(self, sample: Tensor) -> None:
        self.knots = sample.quantile(torch.linspace(0, 1, KNOTS, device=sample.device), dim=0).T

    def forward(self, features: Tensor) -> Tensor:
        plain, knots = features.flatten(0, -2).cpu().numpy(), self.knots.T.contiguous().cpu().numpy()
        out = np.zeros((len(plain), plain.shape[1] + 3 * knots.shape[1]), np.float32)
        _with_ranks(plain, knots, STEP / (np.diff(knots, axis=0) + 1e-6), out)
        return torch.from_numpy(out).to(features.device).unflatten(0, features.shape[:-1])


class Ranker(nn.Module):
    def __init__(self, config: CascadeConfig) -> None:
        super().__init__()
        self.config, self.quantiles = config, Quantiles(FEATURES)
        self.layers = MLP(4 * FEATURES + 1, *config.hidden, len(HEADS))

    def heads(self, features: Tensor) -> Tensor:
        """From the candidate features and, last, the candidate network's score."""
        return self.layers(self.quantiles(features))

    def forward(self, features: Tensor) -> Tensor:
        heads = self.heads(features)
        return (
            heads[..., TIME]
            + self.config.enjoy_weight * heads[..., ENJOY]
            + self.config.like_weight * heads[..., LIKE]
        )

    def loss(self, features: Tensor, targets: Events) -> Tensor:
        config, heads = self.config, self.heads(features)
        # In a log without lengths every positive weighs the same.
        seconds = np.nan_to_num(targets["played"] * targets["duration"], nan=MINUTE).clip(0, config.time_cap)
        used = (targets["track"] >= 0) & (config.organic | ~targets["organic"])
        columns = np.stack(
            [seconds / MINUTE, enjoyed(targets), finished(targets), targets["like"], used], dtype=np.float32
        )
        minutes, positive, whole, liked, weights = torch.from_numpy(columns).to(features.device)
        losses = time_loss(heads[..., TIME], minutes, positive, config.time_loss)
        for head, label, weight in (
            (ENJOY, whole, config.enjoy_weight),
            (LIKE, liked, config.like_weight),
        ):
            if weight:
                losses = losses + binary_cross_entropy_with_logits(heads[..., head], label, reduction="none")
        return weighted_mean(losses, weights)
