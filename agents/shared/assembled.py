"""The base of the agents that are assembled from named parts: the cascade and Sona."""

from contextlib import AbstractContextManager
from typing import Any

from simrec import Array, Setup

from .config import PartsConfig
from .features import CandidateFeatures
from .neural import NeuralAgent
from .parts import Batch, Part, Source, checked_proposal
from .trainer import in_mode


class AssembledAgent(NeuralAgent):
    """Builds the sources, features and loss terms that its settings name."""

    config: PartsConfig

    def __init__(self, config: PartsConfig, setup: Setup) -> None:
        self._plugin_parts: list[Part] = []
        super().__init__(config, setup)

    def as_when_serving(self) -> AbstractContextManager[None]:
        """Turn the parts' dropout off within this block, to run serving stages during a training step."""
        # No shipped part has a mode, and switching theirs would slow every step.
        return in_mode(self._plugin_parts, training=False)

    def build_part(self, kind: str, name: str, loss_weight: float = 1.0) -> Any:
        """Build a shipped part or a plugin's, with its own settings, and add it to the agent."""
        part_class = self.config.part_class(kind, name)
        part = part_class(self.config.part_config(kind, name), self)
        if name not in self.config.SHIPPED.get(kind, {}):
            self._plugin_parts.append(part)
        return self.add_part(part, loss_weight)

    def build_features(self, pairs: bool) -> None:
        """Set `features`. This comes before the layers whose widths follow from it."""
        added = [self.build_part("feature", name) for name in self.config.features]
        self.features = CandidateFeatures(self, pairs=pairs, added=added)

    def build_sources_and_losses(self) -> None:
        """Set `sources`, which holds each source in use and its count by name, and add the loss terms.

        This comes after the shipped layers, so that a part's own weights leave theirs as they were.
        """
        self.sources: dict[str, tuple[Source, int]] = {}
        for name, count in self.config.sources.items():
            if count:
                self.sources[name] = self.build_part("source", name), count
        for name, weight in self.config.losses.items():
            if weight:
                self.build_part("loss", name, loss_weight=weight)

    def proposals(self, batch: Batch) -> dict[str, Array]:
        """Return each source's tracks [batch, count] by name."""
        proposed = {}
        for name, (source, count) in self.sources.items():
            proposed[name] = checked_proposal(source, batch, count)
        return proposed
