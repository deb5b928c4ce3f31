"""Attention over a listener's history, for the encoder, the decoder and the scorers."""

import math
from dataclasses import dataclass
from functools import lru_cache

import torch
from torch import Tensor, nn

from ..shared.layers import mlp

HEAD_WIDTH = 16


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


class Block(nn.Module):
    """One pre-norm transformer layer. It attends to `memory`, or else to its own input."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.heads = width // HEAD_WIDTH
        self.query, self.key_value, self.out = (nn.Linear(width, n * width) for n in (1, 2, 1))
        self.norm, self.feed_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.feed = mlp(width, 2 * width, width)

    def forward(self, tokens: Tensor, bias: Tensor | None, memory: Tensor | None = None) -> Tensor:
        normed = self.norm(tokens)  # [batch, tokens, width]
        keys, values = self.key_value(normed if memory is None else memory).chunk(2, -1)
        query, key, value = (
            x.unflatten(-1, (self.heads, HEAD_WIDTH)).transpose(1, 2)
            for x in (self.query(normed), keys, values)
        )
        read = nn.functional.scaled_dot_product_attention(query, key, value, attn_mask=bias)
        tokens = tokens + self.out(read.transpose(1, 2).flatten(2))
        return tokens + self.feed(self.feed_norm(tokens))


@dataclass(frozen=True)
class Encoding:
    """The encoder's output. Each of the last `queries` states closes the history of one query."""

    states: Tensor  # [batch, positions, width]
    queries: int

    @property
    def summary(self) -> Tensor:
        return self.states[:, -self.queries :]

    def last(self) -> "Encoding":
        return Encoding(self.states, 1)


class Reader(nn.Module):
    """Layers in which tokens cross-attend to their query's history. All tokens share its keys."""

    def __init__(self, width: int, layers: int) -> None:
        super().__init__()
        self.blocks, self.norm = nn.ModuleList(Block(width) for _ in range(layers)), nn.LayerNorm(width)

    def forward(self, tokens: Tensor, encoding: Encoding) -> Tensor:
        _, queries, each, width = tokens.shape  # [batch, queries, each, width]
        bias = history_bias(width // HEAD_WIDTH, queries, encoding.states.shape[1], each, True, tokens.device)
        flat = tokens.flatten(1, 2)
        for block in self.blocks:
            flat = block(flat, bias, encoding.states)
        return self.norm(flat).view(tokens.shape)
