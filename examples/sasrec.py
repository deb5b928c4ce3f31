"""SASRec (Kang and McAuley, 2018): simrec run examples/sasrec.yaml --plugin examples/sasrec.py

A causal transformer reads a listener's last plays and predicts the next one that they enjoy. Unlike the
paper's, it is told which plays were enjoyed, and it trains by sampled softmax.
"""

import torch
from pydantic import Field
from torch import Tensor, nn

from simrec_agents import NeuralAgent, NeuralConfig, TrackEmbedding, Windows, next_track_loss


class SasrecConfig(NeuralConfig):
    history: int = Field(50, ge=1, le=1000)
    """Plays that the model reads."""
    width: int = Field(48, ge=2, multiple_of=2)
    """Length of a track's vector."""
    layers: int = Field(2, ge=1)
    """Self-attention layers."""
    dropout: float = Field(0.2, ge=0, lt=1)
    """Share of activations that are dropped in training."""


class Transformer(nn.Module):
    def __init__(self, config: SasrecConfig, embedding: TrackEmbedding) -> None:
        super().__init__()
        width = config.width
        self.history = config.history
        self.embedding = embedding
        self.position = nn.Parameter(torch.zeros(config.history, width))
        self.enjoyed = nn.Parameter(torch.zeros(width))
        self.dropout = nn.Dropout(config.dropout)
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(width, 2, 2 * width, config.dropout, batch_first=True, norm_first=True)
            for _ in range(config.layers)
        )
        self.register_buffer("mask", nn.Transformer.generate_square_subsequent_mask(config.history))

    def forward(self, windows: Windows) -> Tensor:
        """Return the listener's vector before each query, [batch, queries, width]."""
        span = slice(-self.history - 1, -1)  # the last event is only ever a target
        vectors = self.embedding(windows.events["track"][:, span], windows.fold)
        enjoyed = self.embedding.tracks.tensor(windows.enjoyed[:, span, None])
        states = self.dropout(vectors + enjoyed * self.enjoyed + self.position)
        for layer in self.layers:
            states = layer(states, self.mask, is_causal=True)
        return states[:, -windows.queries :]


class Sasrec(NeuralAgent):  # `sasrec` in a scenario
    Config = SasrecConfig

    def build(self) -> nn.Module:
        self.history = self.config.history  # plays in each request
        self.queries = self.config.history  # one pass trains every position
        return Transformer(self.config, TrackEmbedding(self.tracks, self.config.width))

    def loss(self, windows: Windows) -> Tensor:
        listeners = self.model(windows)
        wanted = windows.servable(self.setup.no_repeat)
        return next_track_loss(listeners, self.model.embedding, windows, wanted, self.rng, negatives=256)

    def catalogue_scores(self, windows: Windows) -> Tensor:
        listeners = self.model(windows)[:, -1]
        return listeners @ self.model.embedding.catalogue().T
