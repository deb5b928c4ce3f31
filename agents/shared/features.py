"""The features of a candidate that rankers read. Each declares its columns by name."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from simrec import AgentError, Array, Settings

from .context import CONTEXT_NAMES
from .counters import COUNTER_NAMES
from .pair_features import PAIR_NAMES, pair_features
from .parts import Feature
from .windows import Windows

if TYPE_CHECKING:
    from .neural import NeuralAgent


class Context(Feature):
    """The occasion and the listener's habits, which are the same for all of a query's candidates."""

    columns = CONTEXT_NAMES

    def values(self, windows: Windows, candidates: Array) -> Tensor:
        context = self.tracks.tensor(windows.behaviour.context)
        return context[:, :, None].expand(*candidates.shape, -1)


class Pair(Feature):
    """The listener's past with the candidate, its artist, its genre and its style."""

    columns = PAIR_NAMES

    def values(self, windows: Windows, candidates: Array) -> Tensor:
        return self.tracks.tensor(pair_features(windows, candidates, self.tracks))


class BlankPair(Pair):
    """Zeros in place of the pair features, so that a model without them starts from the same weights."""

    def values(self, windows: Windows, candidates: Array) -> Tensor:
        return self.tracks.facts.new_zeros(*candidates.shape, len(self.columns))


class Counters(Feature):
    """How other listeners have received the candidate and its artist."""

    columns = COUNTER_NAMES

    def values(self, windows: Windows, candidates: Array) -> Tensor:
        return self.tracks.counters(candidates, windows.fold)


class Length(Feature):
    """The log of the candidate's duration."""

    columns = ("length",)

    def values(self, windows: Windows, candidates: Array) -> Tensor:
        return self.tracks.look_up(candidates, self.tracks.facts[:, -1:])


class CandidateFeatures:
    """The shipped features and any `added` ones, side by side. `names` lists the columns."""

    def __init__(self, agent: "NeuralAgent", pairs: bool = True, added: Sequence[Feature] = ()) -> None:
        self.tracks = agent.tracks
        kinds = [Context, Pair if pairs else BlankPair, Counters, Length]
        self.shipped = [kind(Settings(), agent) for kind in kinds]
        self.added = list(added)
        self.names: list[str] = []
        for feature in self.shipped + self.added:
            if isinstance(feature.columns, str) or not feature.columns:
                raise AgentError(f'{feature.label} needs a tuple of `columns`, such as ("my_column",)')
            self.names.extend(feature.columns)

    @property
    def width(self) -> int:
        """The number of columns."""
        return len(self.names)

    @torch.no_grad()
    def __call__(self, windows: Windows, candidates: Array) -> Tensor:
        """Return [batch, queries, n, width] for `candidates` [batch, queries, n]."""
        groups = [feature.values(windows, candidates) for feature in self.shipped]
        groups += [self._checked(feature, windows, candidates) for feature in self.added]
        return torch.cat([torch.as_tensor(group) for group in groups], -1)

    def _checked(self, feature: Feature, windows: Windows, candidates: Array) -> Tensor:
        """Return a feature's values on the device, with zeros wherever the query or candidate is padding."""
        given = feature.values(windows, candidates)
        values = np.array(given.cpu().numpy() if isinstance(given, Tensor) else given, np.float32)
        if values.shape == candidates.shape:
            values = values[..., None]
        expected = (*candidates.shape, len(feature.columns))
        if values.shape != expected:
            raise AgentError(f"{feature.label} gave shape {np.shape(given)}, where {expected} was expected")
        padded_query = np.isnan(windows.targets["time"])
        values[padded_query[..., None] | (candidates < 0)] = 0
        if not np.isfinite(values).all():
            raise AgentError(f"{feature.label} gave a value that is NaN or infinite")
        return self.tracks.tensor(values)
