"""What a scenario wants compared and drawn."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from simrec.errors import nearest
from simrec.plugins.metric_names import CURVES, known_metrics
from simrec.settings import Settings


def _is_measured(name: str) -> str:
    if name not in known_metrics():
        raise ValueError(f"there is no metric '{name}'. {nearest(name, known_metrics())}")
    return name


def _listed(given: Any) -> Any:
    return given if isinstance(given, list) else [given]


MetricName = Annotated[str, AfterValidator(_is_measured)]


class Primary(Settings):
    """The one comparison that gets a verdict. All other metrics are descriptive."""

    metric: MetricName = "true_utility"
    """The metric that answers the question."""
    smallest_effect: float = Field(0.02, gt=0, le=10)
    """The smallest difference that matters, as a share of the control's mean."""


class Side(Settings):
    arm: str
    """The arm. Its name alone stands for all of its listeners and days."""
    group: str | None = None
    """A group of listeners, or one of the arm's `agents`."""
    period: Literal["whole", "early", "late"] = "whole"
    """All days, the first third or the last third."""


Sides = Annotated[
    list[Annotated[Side, BeforeValidator(lambda given: {"arm": given} if isinstance(given, str) else given)]],
    BeforeValidator(_listed),
    Field(min_length=1),
]


class Contrast(Settings):
    """A paired difference with a name of its own."""

    of: Sides
    """One side, or several to average."""
    minus: Sides
    """The other."""


class Figure(Settings):
    """A figure at the head of the report."""

    kind: Literal["difference", "trend", "groups", "contrasts", "curve", "scatter", "agreement", "sweep"]
    """What is drawn."""
    metric: str
    """The metric, or for `curve` the name of a curve."""
    against: Annotated[list[MetricName], BeforeValidator(_listed)] = Field(default_factory=list)
    """For `scatter`, the metric along the other axis. For `agreement`, those that might predict `metric`."""
    lines: dict[str, Annotated[list[str], Field(min_length=1)]] = Field(default_factory=dict)
    """For `scatter`, arms to join into named curves that start at the control."""

    @model_validator(mode="after")
    def _can_be_drawn(self) -> Self:
        if self.kind != "curve":
            _is_measured(self.metric)
        elif self.metric not in CURVES:
            raise ValueError(f"there is no curve '{self.metric}'. {nearest(self.metric, CURVES)}")
        if self.kind == "scatter" and len(self.against) != 1:
            raise ValueError("a scatter needs one metric under `against`")
        if self.kind == "agreement" and not self.against:
            raise ValueError("an agreement needs metrics under `against`")
        return self
