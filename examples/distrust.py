"""Listeners who skip more after bad recommendations.

simrec run examples/distrust.yaml --plugin examples/distrust.py
"""

from pydantic import Field

import simrec


class Distrust(simrec.Mechanism):
    class Config(simrec.Settings):
        strength: float = Field(3.0, ge=0, le=20)
        """Log-odds of skipping a recommendation that complete distrust adds."""
        step: float = Field(0.1, gt=0, le=1)
        """Weight of the last recommendation in the listener's distrust."""
        forgiveness: float = Field(0.05, ge=0, le=1)
        """Share of the distrust that fades each night."""

    class State:
        distrust = 0.0

    def skip(self, state, listener, play):
        if listener.organic:
            return 0.0
        return self.config.strength * state.distrust

    def after_play(self, state, listener, play):
        if not listener.organic:
            was_bad = play.utility < 0
            state.distrust += self.config.step * (was_bad - state.distrust)

    def midnight(self, state, listener):
        state.distrust *= 1 - self.config.forgiveness


@simrec.metric(unit="share")
def distrust(day):
    """Mean distrust of the listener behind each of the day's plays."""
    return day.world.mechanisms["distrust"]["distrust"][day.events["listener"]].mean()
