"""`simrec/Listener-v0`: one listener at a time, or many independent ones as a native `VectorEnv`."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from simrec.envs.audience import Audience, Reward
from simrec.envs.observation import Observation, observation_space
from simrec.envs.options import ScenarioOption, read_options, thread_count
from simrec.errors import InputError
from simrec.events import Array

RENDERING = {"render_modes": ["rgb_array"], "render_fps": 2}
Info = dict[str, Any]
SHOWN = ("reward", "terminated", "truncated", "plays", "passed_over")
NOBODY = np.zeros(0, np.int64)


class _Shared:
    """What the single and the vector form have in common."""

    def _build(
        self,
        size: int,
        tracks: int | None = None,
        slate: int | None = None,
        scenario: ScenarioOption = None,
        days: int | None = None,
        reward: Reward = "minutes",
        catalogue_seed: int = 0,
        render_mode: str | None = None,
        threads: int | None = None,
    ) -> tuple[spaces.Dict, spaces.MultiDiscrete]:
        if render_mode not in (None, "rgb_array"):
            raise InputError(f"The only render mode is 'rgb_array', not {render_mode!r}.")
        self.scenario, self.render_mode = read_options(scenario, size, tracks, slate, days), render_mode
        if self.scenario.timeline:
            raise InputError(
                "Each listener here has a clock of their own, so a timeline needs simrec/Service-v0."
            )
        self.audience = Audience(self.scenario, size, reward, catalogue_seed, thread_count(threads))
        self.catalogue = self.audience.world.catalogue
        actions = spaces.MultiDiscrete(np.full(self.scenario.service.slate, len(self.catalogue)))
        return observation_space(), actions

    def _begin(self, seed: int | None, rng: np.random.Generator) -> tuple[Observation, Array]:
        if seed is not None:
            self.audience.forget_pool()
        return self.audience.step(self.audience.no_queues, self.audience.everybody, rng)

    def _frames(self) -> tuple[Array, ...]:
        from simrec.envs.picture import draw

        return tuple(draw(self.audience, row) for row in range(len(self.audience.everybody)))


def _checked(action: Array, shape: tuple[int, ...] | None) -> Array:
    queues = np.asarray(action)
    if queues.dtype.kind not in "iu" or queues.shape != shape:
        raise InputError(
            f"An action is an integer array of shape {shape}, not {queues.dtype} of shape {queues.shape}."
        )
    return np.array(queues, np.int64, order="C")


def _first(observation: Observation) -> Observation:
    return {name: values[0] for name, values in observation.items()}


class ListenerEnv(_Shared, gymnasium.Env[Any, Array]):
    """One queue for one listener. An episode is a new listener's first `days`, by default 14.

    Observation: `taste` [3, dimensions], the mean content of recent plays that were enjoyed, picked and
    skipped; `reactions` [10, 4], the fraction played, like, dislike and organic of the last plays, oldest
    first; and `context`, the sine and cosine of the hour, and 1 on a smart speaker.
    Action: track ids [slate]. Ids outside `catalogue` are passed over, and a listener left with none ends
    their session.
    Reward: `minutes` of recommended music, its `likes`, or `return`, the visits begun up to the next step.
    Info: `recent`, the last tracks played, padded with -1; `plays`; and `passed_over`.
    The episode terminates if the listener leaves for good, and is truncated after the scenario's `days`.
    """

    metadata = RENDERING

    def __init__(self, **options: Any) -> None:
        self.observation_space, self.action_space = self._build(1, **options)
        self._over = True

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Observation, Info]:
        super().reset(seed=seed)
        observation, recent = self._begin(seed, self.np_random)
        self._over = False
        return _first(observation), {"recent": recent[0]}

    def step(self, action: Array) -> tuple[Observation, float, bool, bool, Info]:
        queue = _checked(action, self.action_space.shape)
        if self._over:
            raise gymnasium.error.ResetNeeded(
                "This listener's episode is over, or has not begun. Call reset()."
            )
        observation, recent = self.audience.step(queue[None], NOBODY, self.np_random)
        reward, terminated, truncated, plays, passed_over = self.audience.outcome()
        self._over = terminated or truncated
        info = {"recent": recent[0], "plays": plays, "passed_over": passed_over}
        return _first(observation), reward, terminated, truncated, info

    def render(self) -> Any:
        return self._frames()[0] if self.render_mode else None


class ListenerVectorEnv(_Shared, VectorEnv[Any, Array, Array]):
    """`num_envs` independent listeners over one catalogue, in one call of the kernel.

    The step after a listener's last ignores their action, and shows the new listener who takes their place.
    """

    metadata = RENDERING | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(self, num_envs: int = 1, **options: Any) -> None:
        self.num_envs = num_envs
        self.single_observation_space, self.single_action_space = self._build(num_envs, **options)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Observation, Info]:
        super().reset(seed=seed)
        observation, recent = self._begin(seed, self.np_random)
        return observation, self._info(recent=recent)

    def step(self, actions: Array) -> tuple[Observation, Array, Array, Array, Info]:
        queues, outcomes = _checked(actions, self.action_space.shape), self.audience.outcomes
        over = np.flatnonzero(outcomes["terminated"] | outcomes["truncated"])
        observation, recent = self.audience.step(queues, over, self.np_random)
        rewards, terminated, truncated, plays, passed_over = (outcomes[name].copy() for name in SHOWN)
        return (
            observation,
            rewards,
            terminated,
            truncated,
            self._info(plays=plays, passed_over=passed_over, recent=recent),
        )

    def render(self) -> tuple[Any, ...] | None:
        return self._frames() if self.render_mode else None

    def _info(self, **values: Array) -> Info:
        return values | {f"_{name}": np.ones(self.num_envs, bool) for name in values}
