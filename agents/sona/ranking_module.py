"""The ranking module: the student's scorer, which also sees a candidate's codes."""

from torch import Tensor, nn

from simrec import Array

from ..shared.layers import TrackEmbedding
from ..shared.windows import Windows
from .attention import Encoding
from .decoder import PrefixEmbedding
from .scorer import Scorer
from .semantic_ids import LEVELS
from .trie import Trie


class RankingModule(nn.Module):
    """Its code vectors are its own, so that distillation does not reach the decoder through them."""

    def __init__(self, embedding: TrackEmbedding, codes: int, layers: int, pair_features: bool) -> None:
        super().__init__()
        self.scorer = Scorer(embedding, layers, pair_features)
        self.codes = PrefixEmbedding(embedding.tracks, codes, embedding.known.out_features, LEVELS)

    def forward(
        self, windows: Windows, encoding: Encoding, trie: Trie, candidates: Array, features: Tensor
    ) -> Tensor:
        return self.scorer(
            windows, encoding, candidates, features, self.codes(trie.codes.take(candidates, 0))
        )
