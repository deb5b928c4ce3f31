"""The plausible ranges of the world's parameters, as a unit cube to search or to draw from."""

from collections.abc import Sequence

import numpy as np

from simrec.events import Array
from simrec.world.config import WorldConfig, notes

UNITS_BY_LOG = ("hours", "days", "ratio", "count")


class Ranges:
    """Maps parameters to places from 0 to 1 in their ranges. Times and ratios go by their logarithm."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = list(names)
        about = [notes(name) for name in names]
        self.by_log = np.array([note["unit"] in UNITS_BY_LOG for note in about], bool)
        self.low = self._warp([note["range"][0] for note in about])
        self.width = self._warp([note["range"][1] for note in about]) - self.low

    def _warp(self, values: Sequence[float]) -> Array:
        return np.log(values, out=np.array(values, float), where=self.by_log)

    def place(self, config: WorldConfig) -> Array:
        """Return where each parameter of a world lies in its range."""
        values = self._warp([getattr(config, name) for name in self.names])
        return (values - self.low) / self.width

    def values(self, place: Array) -> dict[str, float]:
        """Return the parameters at these places, to three significant digits."""
        values = self.low + place * self.width
        values = np.where(self.by_log, np.exp(values), values)
        return {name: float(f"{value:.3g}") for name, value in zip(self.names, values, strict=True)}
