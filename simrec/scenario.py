"""A validated scenario: the question, the world, the service and the arms to compare."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from simrec.agent import find_agent
from simrec.errors import nearest
from simrec.events import DAY, HOUR, MINUTE
from simrec.metric_names import METRICS
from simrec.settings import Count, Duration, Settings
from simrec.world.config import WorldConfig

FORMAT = 1
MAX_DAYS = 3650
MAX_SEEDS = 10_000
MAX_NO_REPEAT = 4096

Cadence = Annotated[Duration, Field(ge=MINUTE)]


class Pipeline(Settings):
    """How events become served weights."""

    attribution: Duration = 15 * MINUTE
    """Time for which an event waits for its feedback before it can be trained on."""
    train_every: Cadence = 6 * HOUR
    """Time between training jobs. The training budget is set per day, in the agent's settings."""
    training_time: Duration = 25 * MINUTE
    """Median time from the start of a job to its weights being served."""
    training_jitter: float = Field(0.2, ge=0, le=2)
    """Standard deviation of the log of that time."""
    teacher_every: Cadence = DAY
    """Time between refreshes of a teacher model."""
    replay: Cadence = 28 * DAY
    """Age beyond which events are no longer trained on."""
    budget: float = Field(1.0, gt=0, le=1000)
    """Multiplies every training budget in the agent's settings."""


class Service(Pipeline):
    """The rules that all arms share, and their pipeline unless they set their own."""

    slate: Count = Field(10, ge=1, le=1000)
    """Tracks in a queue."""
    no_repeat: Count = Field(40, ge=0, le=MAX_NO_REPEAT)
    """A listener's last plays that agents don't serve again."""


class Policy(Settings):
    """An agent and its settings."""

    agent: str
    """The agent's registered name."""
    settings: dict[str, Any] = Field(default_factory=dict)
    """The agent's own settings."""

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


class Arm(Policy):
    """One copy of the world and the agent that serves it."""

    pipeline: dict[str, Any] = Field(default_factory=dict)
    """Cadences and delays that differ from those under `service`."""

    @field_validator("pipeline", mode="before")
    @classmethod
    def _is_a_pipeline(cls, given: Any) -> dict[str, Any]:
        return Pipeline.model_validate(given).model_dump(mode="json", exclude_unset=True)


class Primary(Settings):
    """The one comparison that gets a verdict. All other metrics are descriptive."""

    metric: str = "true_utility"
    """The metric that answers the question."""
    smallest_effect: float = Field(0.02, gt=0, le=10)
    """The smallest difference that matters, as a share of the control's mean."""

    @field_validator("metric")
    @classmethod
    def _is_measured(cls, name: str) -> str:
        if name not in METRICS:
            raise ValueError(f"there is no metric '{name}'. {nearest(name, METRICS)}")
        return name


class Scenario(Settings):
    """A study. It is data, and never runs code."""

    format: Literal[1] = 1
    """Version of this file's format."""
    name: str = Field("study", min_length=1, max_length=200)
    """Names the run folder and heads the report."""
    question: str = Field("How do the arms differ?", max_length=2000)
    """What the study asks. The report opens with it."""
    days: Count = Field(14, ge=1, le=MAX_DAYS)
    """Days for which each arm runs."""
    warmup_days: Count = Field(14, ge=0, le=MAX_DAYS)
    """Days under the incumbent before the arms fork. They have negative times in the log."""
    seeds: Count = Field(3, ge=1, le=MAX_SEEDS)
    """Number of worlds drawn. Intervals need at least two."""
    first_seed: Count = Field(0, ge=0, le=2**31)
    """Seeds count up from this one."""
    threads: Count = Field(1, ge=1, le=1024)
    """Threads per job. Sums depend on it in their last digits, so it belongs to the scenario."""
    primary: Primary = Primary()
    world: WorldConfig = WorldConfig()
    service: Service = Service()
    incumbent: Policy = Field(default_factory=lambda: Policy(agent="radio"))
    """Who serves during the warm-up."""
    arms: dict[str, Arm] = Field(min_length=1, max_length=100)
    """The arms by name. The first is the control."""
    offline: bool = False
    """Whether each agent is also scored, after its warm start, on one more day of the incumbent's log."""
    preview: bool = False
    """Whether sizes were cut by `--quick`, so that the results are not evidence."""

    @field_validator("format", mode="before")
    @classmethod
    def _is_readable(cls, version: Any) -> int:
        if str(version) != str(FORMAT):
            raise ValueError(f"this simrec reads format {FORMAT}, not {version}. A newer one may read it")
        return FORMAT

    @field_validator("arms")
    @classmethod
    def _have_usable_names(cls, arms: dict[str, Arm]) -> dict[str, Arm]:
        for name in arms:
            if not name.strip() or len(name.encode()) > 80 or re.search(r"[\x00-\x1f\x7f-\x9f]", name):
                raise ValueError(f"{name!r} can't name an arm: use 1 to 80 bytes of printable text")
        if len({name.casefold() for name in arms}) < len(arms):
            raise ValueError("two arms' names differ only in case, and on some systems would share a folder")
        return arms

    @model_validator(mode="after")
    def _replay_outlasts_the_cadence(self) -> Self:
        for name in self.arms:
            pipeline = self.pipeline_of(name)
            if pipeline.replay < min(pipeline.train_every, self.days * DAY):
                raise ValueError(f"arm '{name}' would lose events: its replay is shorter than train_every")
        return self

    @property
    def control(self) -> str:
        return next(iter(self.arms))

    @property
    def seed_list(self) -> range:
        return range(self.first_seed, self.first_seed + self.seeds)

    def pipeline_of(self, arm: str) -> Pipeline:
        shared = self.service.model_dump(mode="json", include=set(Pipeline.model_fields))
        return Pipeline.model_validate(shared | self.arms[arm].pipeline)
