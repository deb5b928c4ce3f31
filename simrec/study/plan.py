"""The jobs of one seed at one point of a sweep: a warm-up, the training that arms share, then the arms.

Jobs talk through files in the run folder, so one that has its output is done.
"""

import json
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from simrec.agent import keeps_state
from simrec.plugins.registry import find_agent, installed_as
from simrec.scenario.arms import Learner
from simrec.scenario.model import Scenario
from simrec.storage.files import WORK, events_folder

WARM_START_DAYS, TEACHER_DAYS = 8, 3  # about what a warm start costs in simulated days, and its teacher
Kind = Literal["warm-up", "teacher", "warm start", "arm"]
Who = tuple[str | None, str]  # an arm, and one of its members


@dataclass(frozen=True)
class Job:
    trial: "Trial"
    kind: Kind
    arm: str | None = None
    member: str | None = None  # whose teacher or warm start it is

    @property
    def output(self) -> Path:
        """Arms go by number here, since a name may be as long as a file's can be."""
        trial = self.trial
        if self.arm is None:
            return trial.state / "fork.npz"
        number = list(trial.scenario.arms).index(self.arm)
        if self.member is None:
            return trial.folder / f"arm-{number}.json"
        return trial.state / f"{self.kind}-{number}-{list(self.members).index(self.member)}.npz"

    @property
    def checkpoint(self) -> Path:
        return self.trial.state / f"{self.output.stem}.checkpoint.npz"

    @property
    def members(self) -> dict[str, Learner]:
        return self.trial.scenario.arm(self.arm).members

    @property
    def starts(self) -> dict[str, "Job"]:
        """The job from which each member takes its warm start, or else its teacher, if it does."""
        teachers, starts = self.trial.shared_teachers, self.trial.shared_starts
        shared = {"arm": teachers | starts, "warm start": teachers}.get(self.kind, {})
        return {name: shared[self.arm, name] for name in self._starting if (self.arm, name) in shared}

    @property
    def lenders(self) -> list[str]:
        return sorted(self.trial.scenario.lenders(self.arm)) if self.kind == "arm" and self.arm else []

    @property
    def needs(self) -> list["Job"]:
        earlier = [] if self.kind == "warm-up" else [Job(self.trial, "warm-up")]
        return [*earlier, *self.starts.values(), *(Job(self.trial, "arm", it) for it in self.lenders)]

    @property
    def days(self) -> int:
        scenario = self.trial.scenario
        return {"warm-up": scenario.warmup_days, "arm": scenario.days}.get(self.kind, 0)

    @property
    def daily_cost(self) -> int:
        return sum(find_agent(member.agent).cost for member in self.members.values())

    def start_cost(self, member: str) -> int:
        """Of what this job adds to any start that it takes."""
        taken = self.starts[member]._start_days if member in self.starts else 0
        return (self._start_days - taken) * find_agent(self.members[member].agent).cost

    @property
    def cost(self) -> int:
        """Rough running time, in days of a simple baseline."""
        return sum(map(self.start_cost, self._starting)) + self.daily_cost * self.days

    @property
    def _starting(self) -> list[str]:
        return [name for name in self.members if self.member in (None, name)]

    @property
    def _start_days(self) -> int:
        return TEACHER_DAYS if self.kind == "teacher" else WARM_START_DAYS


@dataclass(frozen=True, eq=False)
class Trial:
    """One seed at one point of a sweep. `point` is None if there is no sweep."""

    scenario: Scenario
    seed: int
    point: int | None

    @property
    def folder(self) -> Path:
        return Path(WORK, f"point-{self.point or 0}-seed-{self.seed}")

    @property
    def state(self) -> Path:
        """Needed only until every arm has finished."""
        return self.folder / "state"

    def events(self, arm: str | None) -> Path:
        return events_folder(arm, self.seed, self.point)

    @property
    def arms(self) -> list[Job]:
        return [Job(self, "arm", arm) for arm in self.scenario.arms]

    @property
    def jobs(self) -> set[Job]:
        return {
            Job(self, "warm-up"),
            *self.shared_teachers.values(),
            *self.shared_starts.values(),
            *self.arms,
        }

    @cached_property
    def shared_starts(self) -> dict[Who, Job]:
        """Where two or more would do the same warm start."""
        keys = self._keys("warm start")
        uses = Counter(keys.values())
        return self._shared("warm start", {who: key for who, key in keys.items() if uses[key] > 1})

    @cached_property
    def shared_teachers(self) -> dict[Who, Job]:
        """Where two or more different warm starts would train the same teacher."""
        keys, starts = self._keys("teacher"), self._keys("warm start")
        uses = Counter({starts[who]: key for who, key in keys.items()}.values())
        return self._shared("teacher", {who: key for who, key in keys.items() if uses[key] > 1})

    def _shared(self, kind: Kind, keys: dict[Who, str]) -> dict[Who, Job]:
        first = {key: who for who, key in reversed(keys.items())}
        return {who: Job(self, kind, *first[key]) for who, key in keys.items()}

    def _keys(self, kind: Kind) -> dict[Who, str]:
        """For the members whose warm start is worth a job.

        A plugin is still being written, and a slip in its `kept` would make its arms depend on each other.
        """
        return {
            (name, member): self._key(kind, name, learner)
            for name, arm in self.scenario.arms.items()
            for member, learner in arm.members.items()
            if keeps_state(agent := find_agent(learner.agent)) and agent.cost > 1 and installed_as(agent)
        }

    def _key(self, kind: Kind, arm: str, learner: Learner) -> str:
        """Everything on which such a job depends that can differ between arms."""
        pipeline, agent = self.scenario.service.pipeline(learner.pipeline), find_agent(learner.agent)
        idle = agent.serving_only + (agent.student_only if kind == "teacher" else ())
        settings = {key: value for key, value in learner.settings.items() if key not in idle}
        floods = sum(happening.flood for happening in self.scenario.timeline_of(arm))
        timing = pipeline.attribution, pipeline.replay, pipeline.budget
        return json.dumps([learner.agent, settings, learner.seed, timing, floods])
