"""The rules of the service: how events become served weights, and what a queue is."""

from typing import Annotated, Any

from pydantic import Field

from simrec.events import DAY, HOUR, MINUTE
from simrec.settings import Count, Duration, Settings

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

    def pipeline(self, own: dict[str, Any]) -> Pipeline:
        """Return the shared pipeline, with an agent's `own` settings in place."""
        shared = self.model_dump(mode="json", include=set(Pipeline.model_fields))
        return Pipeline.model_validate(shared | own)
