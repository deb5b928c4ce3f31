"""An arm: its agents, what each learns from, their shares of the listeners and what happens on the way."""

import re
from collections.abc import Collection
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    BeforeValidator,
    Discriminator,
    Field,
    Tag,
    ValidationInfo,
    field_validator,
    model_validator,
)

from simrec.errors import nearest
from simrec.events import Array
from simrec.plugins.metric_names import GROUPS
from simrec.plugins.registry import find_agent
from simrec.scenario.service import Pipeline
from simrec.settings import Count, Duration, Settings

Share = Annotated[float, Field(ge=0, le=1)]
Logs = Annotated[
    dict[str, Annotated[float, Field(gt=0)]],
    BeforeValidator(lambda given: {given: 1} if isinstance(given, str) else given or {}),
]


def check_names(names: Collection[str], what: str) -> None:
    for name in names:
        if not name.strip() or len(name.encode()) > 80 or re.search(r"[\x00-\x1f\x7f-\x9f]", name):
            raise ValueError(f"{name!r} can't name {what}: use 1 to 80 bytes of printable text")
    if len({name.casefold() for name in names}) < len(names):
        raise ValueError("two names differ only in case, and on some systems would share a folder")


class Remedies(Settings):
    """Rules around any agent. They apply in this order, and 0 switches one off."""

    diversity: Share = 0.0
    """Weight of being unlike the tracks already in the queue, against the agent's own order."""
    exposure_penalty: Share = 0.0
    """Weight of having been served little in the last week, against the agent's own order."""
    fresh_slot: Share = 0.0
    """Share of places given to a track under a week old that suits the listener, by Thompson sampling."""
    explore: Share = 0.0
    """Share of places given to any allowed track at random. Every play then has an exact propensity."""
    inverse_propensity: float = Field(0.0, ge=0, le=1e6)
    """Cap on inverse-propensity weights in training, as a multiple of the least. It needs `explore`."""

    @property
    def counts_plays(self) -> bool:
        return bool(self.fresh_slot or self.exposure_penalty)

    @model_validator(mode="after")
    def _has_propensities(self) -> Self:
        if self.inverse_propensity and not self.explore:
            raise ValueError("inverse_propensity needs logged propensities, so set explore above 0")
        if 0 < self.inverse_propensity < 1:
            raise ValueError("inverse_propensity is a cap on weights: 1 or more, or 0 for none")
        return self


class Policy(Settings):
    """An agent and its settings."""

    agent: str
    """The agent's registered name."""
    settings: dict[str, Any] = Field(default_factory=dict)
    """The agent's own settings."""
    seed: Count = Field(0, ge=0, le=2**31)
    """Gives the agent other initial weights and random numbers in the same world."""
    remedies: Remedies = Remedies()

    @field_validator("agent")
    @classmethod
    def _is_registered(cls, name: str) -> str:
        find_agent(name)
        return name

    @field_validator("settings", mode="before")
    @classmethod
    def _suit_the_agent(cls, given: Any, info: ValidationInfo) -> dict[str, Any]:
        if "agent" not in info.data:
            return {}
        return find_agent(info.data["agent"]).Config.model_validate(given).model_dump(mode="json")

    @property
    def config(self) -> Settings:
        return find_agent(self.agent).Config.model_validate(self.settings)


class Match(Settings):
    arm: str
    """The arm whose log sets the amount."""
    by: Literal["size", "positives"] = "size"
    """Whether recommended plays are counted, or only the enjoyed ones."""


class Learner(Policy):
    """An agent, and what and when it learns."""

    pipeline: dict[str, Any] = Field(default_factory=dict)
    """Cadences and delays that differ from those under `service`."""
    frozen: bool = False
    """Whether it stops learning after the warm start. Requests still carry each listener's latest plays."""
    learns_from: Logs = Field(default_factory=dict)
    """The arm whose log it trains on, if not its own; or several, each with its share of the listeners."""
    teacher_learns_from: Logs = Field(default_factory=dict)
    """The same for its teacher model alone, if it has one."""
    match: Match | None = None
    """Drops recommended plays at random until it trains on no more than another arm logged."""

    @field_validator("pipeline", mode="before")
    @classmethod
    def _is_a_pipeline(cls, given: Any) -> dict[str, Any]:
        return Pipeline.model_validate(given).model_dump(mode="json", exclude_unset=True)

    @model_validator(mode="after")
    def _can_learn_so(self) -> Self:
        if self.frozen and (self.borrows or self.remedies.inverse_propensity):
            raise ValueError("a frozen agent learns nothing, so it can't also be told what to learn from")
        if self.teacher_learns_from and not find_agent(self.agent).has_teacher(self.config):
            raise ValueError(f"teacher_learns_from needs an agent with a teacher, and {self.agent} has none")
        return self

    @property
    def borrows(self) -> set[str]:
        """The arms whose logs it reads."""
        return {*self.learns_from, *self.teacher_learns_from, *([self.match.arm] if self.match else [])}


class Member(Learner):
    """One of several agents in an arm."""

    share: dict[Annotated[float, Field(ge=0)], Share] = Field(default_factory=dict)
    """Its share of the listeners; or a ramp, such as `{0: 0.05, 14: 1}` by day. Agents without one divide
    the rest evenly."""

    @field_validator("share", mode="before")
    @classmethod
    def _is_a_ramp(cls, given: Any) -> Any:
        return given if isinstance(given, dict) else {} if given is None else {0: given}


class Happening(Settings):
    """Something that happens at the start of a day."""

    day: Count = Field(ge=1)
    """Days since the fork."""
    taste_shock: Share = 0.0
    """Share of listeners whose main interest is replaced by another."""
    flood: Count = Field(0, ge=0, le=1_000_000)
    """Extra releases."""
    outage: Duration = 0.0
    """Time for which no training job starts."""
    takeover: str | None = None
    """One of the arm's `agents`, who serves everybody from then on."""


class Copy(Settings):
    """How an arm's copy of the world departs from the others."""

    timeline: list[Happening] = Field(default_factory=list)
    """What happens in this arm alone."""
    luck: Count = Field(0, ge=0, le=1000)
    """Gives the same listeners other random numbers after the fork, as in a parallel world."""


class Solo(Copy, Learner):
    """One copy of the world and the agent that serves it."""

    @property
    def members(self) -> dict[str, Learner]:
        return {self.agent: self}

    @model_validator(mode="after")
    def _has_nobody_to_take_over(self) -> Self:
        if any(happening.takeover for happening in self.timeline):
            raise ValueError("a takeover needs an arm with several `agents`")
        return self


class Split(Copy):
    """One copy of the world, whose listeners are divided among several agents."""

    agents: dict[str, Member] = Field(min_length=2, max_length=20)
    """The agents by name."""
    data: Literal["shared", "separate", "catalogue"] = "shared"
    """Whether each agent trains on everybody's plays; on its own listeners'; or on its own listeners', and
    also serves only its own share of the tracks."""

    @property
    def members(self) -> dict[str, Learner]:
        return dict(self.agents)

    @model_validator(mode="after")
    def _divides_the_listeners(self) -> Self:
        check_names(self.agents, "an agent")
        if taken := set(self.agents) & set(GROUPS):
            raise ValueError(f"'{min(taken)}' names a group of listeners, so it can't name an agent")
        for name in (happening.takeover for happening in self.timeline if happening.takeover):
            if name not in self.agents:
                raise ValueError(f"there is no agent '{name}' to take over. {nearest(name, self.agents)}")
        for day in {day for member in self.agents.values() for day in member.share}:
            if abs((total := self.shares(day).sum()) - 1) > 1e-6:
                raise ValueError(f"the agents' shares add up to {total:g} on day {day:g}, not to 1")
        return self

    def shares(self, day: float) -> Array:
        """Each agent's share of the listeners."""
        takeovers = sorted((it.day, it.takeover) for it in self.timeline if it.takeover and it.day <= day)
        if takeovers:
            return np.array([name == takeovers[-1][1] for name in self.agents], float)
        ramps = [np.array(sorted(member.share.items())) for member in self.agents.values()]
        given = np.array([np.interp(day, *ramp.T) if len(ramp) else np.nan for ramp in ramps])
        rest = max(1 - np.nansum(given), 0) / max(np.isnan(given).sum(), 1)
        return np.nan_to_num(given, nan=rest)


FORMS = SOLO, SPLIT = "one agent", "several agents"


def _form(given: Any) -> str:
    return SPLIT if isinstance(given, Split) or (isinstance(given, dict) and "agents" in given) else SOLO


Arm = Annotated[Annotated[Solo, Tag(SOLO)] | Annotated[Split, Tag(SPLIT)], Discriminator(_form)]
