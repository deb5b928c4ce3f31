"""Attention over a listener's history, for the encoder, the decoder and the scorers."""

import math
from dataclasses import dataclass, field
from functools import lru_cache
from typing import cast

import torch
from torch import Tensor, nn

from ..shared.layers import MLP

HEAD_WIDTH = 16

Memory = tuple[Tensor, ...]  # keys and values, each [batch, heads, positions, HEAD_WIDTH]


@lru_cache(maxsize=64)
def history_bias(
    heads: int, queries: int, keys: int, each: int, causal: bool, device: torch.device
) -> Tensor:
    """[1, heads, queries * each, keys], for `each` tokens at each of the last `queries` positions.

    Heads look back over different spans (ALiBi), so there are no absolute positions, and a query is
    treated alike wherever it stands in a window. A causal bias hides what comes after the position.
    """
    distance = torch.arange(keys - queries, keys).repeat_interleave(each)[:, None] - torch.arange(keys)
    slopes = torch.logspace(-7, -2, heads, base=2)[:, None, None]
    return (-slopes * distance.abs()).masked_fill((distance < 0) & causal, -math.inf)[None].to(device)


def _by_head(tokens: Tensor) -> Tensor:
    return tokens.unflatten(-1, (-1, HEAD_WIDTH)).transpose(1, 2)


class Block(nn.Module):
    """One pre-norm transformer layer. It attends to what it has `memorised`, or else to its own input."""

    def __init__(self, width: int) -> None:
        super().__init__()
        # The norm's bias stands in for the query's, and `out`'s for the value's. A key's would cancel.
        self.query, self.key_value = (nn.Linear(width, n * width, bias=False) for n in (1, 2))
        self.out = nn.Linear(width, width)
        self.norm, self.feed_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.feed = MLP(width, 2 * width, width)

    def memorise(self, states: Tensor) -> Memory:
        return _by_head(self.key_value(states)).chunk(2, 1)

    def forward(self, tokens: Tensor, bias: Tensor | None, memorised: Memory = ()) -> Tensor:
        normed = self.norm(tokens)  # [batch, tokens, width]
        key, value = memorised or self.memorise(normed)
        read = nn.functional.scaled_dot_product_attention(_by_head(self.query(normed)), key, value, bias)
        tokens = tokens + self.out(read.transpose(1, 2).flatten(2))
        return tokens + self.feed(self.feed_norm(tokens))


@dataclass(frozen=True)
class Encoding:
    """The encoder's output. Each of the last `queries` states closes the history of one query."""

    states: Tensor  # [batch, positions, width]
    queries: int
    _memories: dict[tuple[Block, bool], Memory] = field(default_factory=dict)

    @property
    def summary(self) -> Tensor:
        return self.states[:, -self.queries :]

    def last(self) -> "Encoding":
        return Encoding(self.states, 1, self._memories)

    def memorised(self, block: Block) -> Memory:
        """Worked out once for all levels of a beam. One made without gradients never serves a loss."""
        if (key := (block, torch.is_grad_enabled())) not in self._memories:
            self._memories[key] = block.memorise(self.states)
        return self._memories[key]


class Reader(nn.Module):
    """Layers in which tokens cross-attend to their query's history. All tokens share its keys."""

    def __init__(self, width: int, layers: int) -> None:
        super().__init__()
        self.blocks, self.norm = nn.ModuleList(Block(width) for _ in range(layers)), nn.LayerNorm(width)

    def forward(self, tokens: Tensor, encoding: Encoding) -> Tensor:
        _, queries, each, width = tokens.shape  # [batch, queries, each, width]
        bias = history_bias(width // HEAD_WIDTH, queries, encoding.states.shape[1], each, True, tokens.device)
        flat = tokens.flatten(1, 2)
        for block in cast(list[Block], self.blocks):
            flat = block(flat, bias, encoding.memorised(block))
        return self.norm(flat).view(tokens.shape)
