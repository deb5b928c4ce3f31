"""Wrappers whose action is a taste vector, for RL algorithms that can't choose among thousands of ids."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import VectorActionWrapper, VectorEnv
from gymnasium.vector.utils import batch_space

from simrec.agent import SCORES_AT_ONCE
from simrec.errors import InputError
from simrec.events import Array
from simrec.kernels.ranking import best


def _space(env: Any) -> spaces.Box:
    if not hasattr(env.unwrapped, "audience"):
        raise InputError("A taste action wraps simrec/Listener-v0, or its native vector form from make_vec.")
    return spaces.Box(-1, 1, env.unwrapped.catalogue.content.shape[1:])


def _nearest(env: Any, action: Array, shape: tuple[int, ...] | None) -> Array:
    tastes, content, recent = np.asarray(action), env.catalogue.content, env.audience.recent()
    if tastes.shape != shape:
        raise InputError(f"An action has the shape {shape}, not {tastes.shape}.")
    if not np.isfinite(tastes).all():
        raise InputError("An action holds finite numbers, and this has NaN or infinity.")
    parts = -(-len(recent) * len(content) // SCORES_AT_ONCE)
    pairs = zip(np.array_split(np.atleast_2d(tastes), parts), np.array_split(recent, parts), strict=True)
    return np.vstack(
        [best(some @ content.T, None, last, len(content), env.scenario.service.slate) for some, last in pairs]
    )


class TasteAction(gymnasium.ActionWrapper[Any, Array, Array], gymnasium.utils.RecordConstructorArgs):
    """Serves the tracks whose content is nearest to the action, less any played too lately."""

    def __init__(self, env: gymnasium.Env[Any, Array]) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(self)
        super().__init__(env)
        self.action_space = _space(env)

    def action(self, action: Array) -> Array:
        return _nearest(self.unwrapped, action, self.action_space.shape)[0]


class VectorTasteAction(VectorActionWrapper):
    """The same for the vector form."""

    def __init__(self, env: VectorEnv[Any, Array, Array]) -> None:
        super().__init__(env)
        self.single_action_space = _space(env)
        self.action_space = batch_space(self.single_action_space, env.num_envs)

    def actions(self, actions: Any) -> Any:
        return _nearest(self.unwrapped, actions, self.action_space.shape)
