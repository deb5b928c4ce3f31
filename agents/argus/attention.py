"""Attention over a listener's history, for the encoders, the scorers and Sona's decoder."""

import math
from dataclasses import dataclass, field
from functools import lru_cache
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from ..shared.layers import MLP

HEAD_WIDTH = 16

Memory = tuple[Tensor, ...]  # keys and values, each [batch, heads, positions, HEAD_WIDTH]


@lru_cache(maxsize=64)
def history_bias(
    *, width: int, queries: int, keys: int, tokens_each: int, causal: bool, device: torch.device
) -> Tensor:
    """Return the bias [1, heads, queries * tokens_each, keys] for tokens at the last `queries` positions.

    Heads look back over different spans (ALiBi), so there are no absolute positions, and a query is
    treated alike wherever it stands in a window. A causal bias hides what comes after the position.
    """
    positions = torch.arange(keys - queries, keys).repeat_interleave(tokens_each)
    distance = positions[:, None] - torch.arange(keys)
    slopes = torch.logspace(-7, -2, width // HEAD_WIDTH, base=2)
    bias = -slopes[:, None, None] * distance.abs()
    if causal:
        bias = bias.masked_fill(distance < 0, -math.inf)
    return bias[None].to(device)


def _by_head(tokens: Tensor) -> Tensor:
    """Reshape [batch, tokens, width] to [batch, heads, tokens, HEAD_WIDTH]."""
    return tokens.unflatten(-1, (-1, HEAD_WIDTH)).transpose(1, 2)


class Block(nn.Module):
    """One pre-norm transformer layer."""

    def __init__(self, width: int) -> None:
        super().__init__()
        # The norm's bias stands in for the query's, and `out`'s for the value's. A key's would cancel.
        self.query = nn.Linear(width, width, bias=False)
        self.key_value = nn.Linear(width, 2 * width, bias=False)
        self.out = nn.Linear(width, width)
        self.norm = nn.LayerNorm(width)
        self.feed_norm = nn.LayerNorm(width)
        self.feed = MLP(width, 2 * width, width)

    def memorise(self, states: Tensor) -> Memory:
        """Return the keys and values of `states` [batch, positions, width]."""
        return _by_head(self.key_value(states)).chunk(2, 1)

    def forward(self, tokens: Tensor, bias: Tensor | None = None, memory: Memory = ()) -> Tensor:
        """Update `tokens` [batch, tokens, width] from `memory`, or else from each other."""
        normed = self.norm(tokens)
        key, value = memory or self.memorise(normed)
        query = _by_head(self.query(normed))
        read = scaled_dot_product_attention(query, key, value, attn_mask=bias)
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
        """The state that closes each query's history, [batch, queries, width]."""
        return self.states[:, -self.queries :]

    def last(self) -> "Encoding":
        """Return the same states with only the last query."""
        return Encoding(self.states, queries=1, _memories=self._memories)

    def memory(self, block: Block) -> Memory:
        """Return a block's keys and values, which are worked out once for all levels of a beam."""
        # One that was made without gradients must never serve a loss.
        key = (block, torch.is_grad_enabled())
        if key not in self._memories:
            self._memories[key] = block.memorise(self.states)
        return self._memories[key]


class Reader(nn.Module):
    """Layers in which tokens cross-attend to their query's history. All tokens share its keys."""

    def __init__(self, width: int, layers: int) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(Block(width) for _ in range(layers))
        self.norm = nn.LayerNorm(width)

    def forward(self, tokens: Tensor, encoding: Encoding) -> Tensor:
        """Update `tokens` [batch, queries, n, width]."""
        _, queries, tokens_each, width = tokens.shape
        bias = history_bias(
            width=width,
            queries=queries,
            keys=encoding.states.shape[1],
            tokens_each=tokens_each,
            causal=True,
            device=tokens.device,
        )
        flat = tokens.flatten(1, 2)
        for block in cast(list[Block], self.blocks):
            flat = block(flat, bias, memory=encoding.memory(block))
        return self.norm(flat).view(tokens.shape)
