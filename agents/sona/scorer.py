"""A candidate cross-attends to the encoded history and gets one score per head.

The teacher's scorer and the student's ranking module are both of this kind.
"""

from torch import Tensor, nn

from simrec import Array

from ..shared.features import FEATURES, candidate_features
from ..shared.layers import MLP, TrackEmbedding
from ..shared.windows import Windows
from .attention import Encoding, Reader

ORDER, ENJOY, LIKE = HEADS = range(3)


class Scorer(nn.Module):
    def __init__(self, embedding: TrackEmbedding, layers: int, pair_features: bool) -> None:
        super().__init__()
        self.embedding, self.pair_features, width = embedding, pair_features, embedding.known.out_features
        self.features, self.reader = MLP(FEATURES, 2 * width, width), Reader(width, layers)
        self.heads, self.shortcut = nn.Linear(width, len(HEADS)), nn.Linear(width, len(HEADS))

    def describe(self, windows: Windows, candidates: Array) -> Tensor:
        return candidate_features(windows, candidates, self.embedding.tracks, self.pair_features)

    def forward(
        self,
        windows: Windows,
        encoding: Encoding,
        candidates: Array,
        features: Tensor,
        extra: Tensor | float = 0.0,
    ) -> Tensor:
        """[batch, queries, n, heads] for `candidates` [batch, queries, n] and their `describe`d features."""
        described = self.features(features)
        tokens = self.embedding(candidates, windows.fold) + described + extra
        return self.heads(self.reader(tokens, encoding)) + self.shortcut(described)
