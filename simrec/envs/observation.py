"""What an RL policy sees of a listener, and the tracks that its taste vector stands for.

`Listener-v0` and `PolicyAgent` both use these, so a policy meets the same inputs in training and in a study.
"""

import math

import numpy as np
from gymnasium import spaces

from simrec.agent import Agent, Catalogue, Requests
from simrec.errors import AgentError
from simrec.events import DAY, Array, Events, enjoyed
from simrec.kernels.compiled import entry, inlined
from simrec.kernels.processor import LANES, blend

HISTORY = 50  # plays that the tastes are means of
REACTIONS = 10  # plays shown one by one
FADE = 0.95 ** np.arange(HISTORY, dtype=np.float32)  # a play's weight in a taste, from the latest back

SHAPES = {"taste": (3, LANES), "reactions": (REACTIONS, 4), "context": (3,)}

Observation = dict[str, Array]
_enjoyed = inlined(enjoyed)


def observation_space() -> spaces.Dict:
    return spaces.Dict(
        [(name, spaces.Box(0 if name == "reactions" else -1, 1, it)) for name, it in SHAPES.items()]
    )


def unfilled(count: int) -> Observation:
    return {name: np.empty((count, *shape), np.float32) for name, shape in SHAPES.items()}


@inlined
def sum_up(ring: Events, count: int, content: Array, taste: Array, reactions: Array) -> None:
    """Fill `taste` and `reactions` from the last of the `count` events that went into `ring`."""
    taste[:] = reactions[:] = 0
    at, enjoyment, picks, skips = count % len(ring), 0.5, 0.5, 0.5
    for back in range(min(count, HISTORY)):
        at = (at or len(ring)) - 1
        event = ring[at]
        if event.track < 0:
            continue
        good, picked = FADE[back] * _enjoyed(event), FADE[back] * event.organic
        blend(taste[0 if good else 2], 1, content[event.track], FADE[back])
        blend(taste[1], 1, content[event.track], picked)
        enjoyment, picks, skips = enjoyment + good, picks + picked, skips + FADE[back] - good
        if back < REACTIONS:
            into = reactions[REACTIONS - 1 - back]
            into[0] = 0 if math.isnan(event.played) else event.played
            into[1], into[2], into[3] = event.like, event.dislike, event.organic
    for kind, total in enumerate((enjoyment, picks, skips)):
        blend(taste[kind], 1 / total, taste[kind], 0)


@inlined
def set_context(time: float, surface: int, context: Array) -> None:
    hour = 2 * math.pi * (time / DAY - math.floor(time / DAY))
    context[0], context[1], context[2] = math.sin(hour), math.cos(hour), surface


@entry
def _observe(history: Events, time: Array, surface: Array, content: Array, out: tuple[Array, ...]) -> None:
    for row in range(len(history)):
        sum_up(history[row], history.shape[1], content, out[0][row], out[1][row])
        set_context(time[row], surface[row], out[2][row])


def observe(history: Events, time: Array, surface: Array, catalogue: Catalogue) -> Observation:
    """For a batch, from each listener's last `HISTORY` events."""
    if (dimensions := catalogue.content.shape[1]) != LANES:
        raise AgentError(
            f"a policy knows content of {LANES} dimensions, and this catalogue's has {dimensions}"
        )
    if not len(history) == len(time) == len(surface) or history["track"].max(initial=-1) >= len(catalogue):
        raise ValueError("Each history needs a time and a surface, and all of its tracks in the catalogue.")
    observation, content = unfilled(len(history)), np.ascontiguousarray(catalogue.content, np.float32)
    _observe(history, time, surface, content, tuple(observation.values()))
    return observation


class PolicyAgent(Agent):
    """Enters a policy in a study. A subclass defines `act`."""

    history = HISTORY

    def act(self, observation: Observation) -> Array:
        """Taste vectors [batch, dimensions] for a batch of `Listener-v0`'s observations."""
        raise AgentError("it has no `act` method")

    def serve(self, requests: Requests) -> Array:
        content = requests.catalogue.content
        tastes = self.act(observe(requests.history, requests.time, requests.surface, requests.catalogue))
        if (shape := getattr(tastes, "shape", None)) != (expected := (len(requests), content.shape[1])):
            raise AgentError(
                f"its `act` gave a {type(tastes).__name__} of shape {shape}, not an array {expected}"
            )
        tastes = np.asarray(tastes)
        return np.vstack([part.best(tastes[rows] @ content.T) for rows, part in requests.batches()])
