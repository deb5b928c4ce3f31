"""The recommenders that ship with simrec, and the classes on which to write a neural model or a part.

The agents themselves are found through the `simrec.agents` entry point.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .cascade.agent import Cascade
    from .cascade.ranker import FeedForwardRanker
    from .mobius.agent import Mobius
    from .shared.config import NeuralConfig, Schedule
    from .shared.features import CandidateFeatures
    from .shared.layers import MLP, TrackEmbedding
    from .shared.losses import next_track_loss, weighted_mean
    from .shared.neural import NeuralAgent
    from .shared.parts import Batch, Candidates, Feature, LossTerm, PreRanker, Ranker, Source
    from .shared.windows import Windows
    from .sona.agent import Sona

# These load on first use, so that the baselines don't import torch.
_HOMES = {
    "MLP": "shared.layers",
    "Batch": "shared.parts",
    "CandidateFeatures": "shared.features",
    "Candidates": "shared.parts",
    "Cascade": "cascade.agent",
    "Feature": "shared.parts",
    "FeedForwardRanker": "cascade.ranker",
    "LossTerm": "shared.parts",
    "Mobius": "mobius.agent",
    "NeuralAgent": "shared.neural",
    "NeuralConfig": "shared.config",
    "PreRanker": "shared.parts",
    "Ranker": "shared.parts",
    "Schedule": "shared.config",
    "Sona": "sona.agent",
    "Source": "shared.parts",
    "TrackEmbedding": "shared.layers",
    "Windows": "shared.windows",
    "next_track_loss": "shared.losses",
    "weighted_mean": "shared.losses",
}

__all__ = [
    "MLP",
    "Batch",
    "CandidateFeatures",
    "Candidates",
    "Cascade",
    "Feature",
    "FeedForwardRanker",
    "LossTerm",
    "Mobius",
    "NeuralAgent",
    "NeuralConfig",
    "PreRanker",
    "Ranker",
    "Schedule",
    "Sona",
    "Source",
    "TrackEmbedding",
    "Windows",
    "next_track_loss",
    "weighted_mean",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
