"""The listener's side of a two-tower model, which the cascade's candidate network and Mobius share."""

import numpy as np
import torch
from torch import Tensor, nn

from .context import SERVING_CONTEXT_WIDTH
from .layers import MLP, TrackEmbedding
from .windows import FOLDS, Windows

SESSION_SPAN = 32  # events of a session that a query looks back over
POOLS = ("enjoyed", "picks", "surprises", "session_picks", "session_surprises")


def _means(
    weights: Tensor, vectors: Tensor, visible: Tensor, old_sums: Tensor | float, old_weights: Tensor | float
) -> Tensor:
    """Return each query's weighted means [batch, queries, pools * width] of `vectors` [batch, events, width].

    `weights` is [batch, pools, events], and `visible` [batch, queries, events] marks what each query sees.
    The last two arguments are the totals of older events that every query sees.
    """
    queries = visible.shape[1]
    each = (weights[:, None] * visible[:, :, None]).flatten(1, 2)  # [batch, queries * pools, events]
    sums = (each @ vectors).unflatten(1, (queries, -1)) + old_sums
    total_weights = visible @ weights.abs().mT + old_weights
    # The mean of a few plays is shrunk towards zero.
    scale = 2 / (total_weights + 2)
    return (sums * scale[..., None]).flatten(2)


def pool(weights: Tensor, vectors: Tensor, session: Tensor, queries: int) -> list[Tensor]:
    """Return the means over each query's history, then those over its session, in the order of `POOLS`.

    `weights` [batch, 3, events] and `vectors` [batch, events, width] cover the history. `session`
    [batch, late] numbers the sessions of the latest events, before which all queries see the same.
    """
    late = session.shape[1]
    sizes = [vectors.shape[1] - late, late]
    old_weights, late_weights = weights.split(sizes, 2)
    old_vectors, late_vectors = vectors.split(sizes, 1)

    first_query = late - queries
    earlier = weights.new_ones(1, queries, late).tril(first_query - 1)
    same_session = session[:, -queries:, None] == session[:, None]
    in_session = earlier.triu(first_query - SESSION_SPAN) * same_session

    old_sums = (old_weights @ old_vectors)[:, None]
    old_totals = old_weights.abs().sum(-1)[:, None]
    of_history = _means(late_weights, late_vectors, earlier, old_sums, old_totals)
    of_session = _means(late_weights[:, 1:], late_vectors, in_session, old_sums=0, old_weights=0)
    return [of_history, of_session]


class QueryTower(nn.Module):
    """Means of the embeddings of the last `history` plays, and the context, through a ReLU tower."""

    def __init__(
        self, embedding: TrackEmbedding, history: int, hidden: int, outputs: int, extra_inputs: int = 0
    ) -> None:
        super().__init__()
        self.embedding = embedding
        self.history = history
        inputs = len(POOLS) * embedding.width + SERVING_CONTEXT_WIDTH + extra_inputs
        self.tower = MLP(inputs, hidden, outputs)
        self.shortcut = nn.Linear(inputs, outputs)

    def forward(self, windows: Windows, *extra: Tensor, organic: bool = True) -> Tensor:
        """Return a vector for each query [batch, queries, outputs]. Without `organic`, picks are ignored."""
        tracks = self.embedding.tracks
        behaviour = windows.behaviour
        span = slice(-self.history - windows.queries, None)
        events = windows.events[:, span]

        counted = (events["track"] >= 0) & (organic | ~events["organic"])
        enjoyed = counted & windows.enjoyed[:, span]
        rarity = tracks.rarity[events["track"], events["listener"] % FOLDS]
        picks = (counted & events["organic"]) * rarity
        surprises = counted * behaviour.surprise[:, span]
        weights = np.stack([enjoyed, picks, surprises], 1, dtype=np.float32)  # [batch, 3, events]

        vectors = self.embedding(events["track"], windows.fold)
        session = np.cumsum(behaviour.opens_session[:, span], 1)
        late_session = session[:, -SESSION_SPAN - windows.queries :]
        means = pool(tracks.tensor(weights), vectors, tracks.tensor(late_session), windows.queries)
        context = tracks.tensor(behaviour.context_when_serving)
        inputs = torch.cat([*means, context, *extra], -1)
        return self.tower(inputs) + self.shortcut(inputs)
