"""What a scenario wants compared and drawn."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    WithJsonSchema,
    field_serializer,
    field_validator,
    model_validator,
)

from simrec.errors import nearest
from simrec.plugins.metric_names import CURVES, known_metrics
from simrec.plugins.registry import has_plugins
from simrec.settings import Settings


def _is_measured(name: str) -> str:
    if name not in known_metrics():
        raise ValueError(f"there is no metric '{name}'. {nearest(name, known_metrics())}")
    return name


def _may_be_measured(name: str) -> str:
    """A user's agent may report diagnostics under any name, which only running it shows."""
    return name if has_plugins() else _is_measured(name)


def _listed(given: Any) -> Any:
    return given if isinstance(given, list) else [given]


def _as_side(given: Any) -> Any:
    return {"arm": given} if isinstance(given, str) else given


MetricName = Annotated[str, AfterValidator(_is_measured)]
MetricOrDiagnostic = Annotated[str, AfterValidator(_may_be_measured)]


def read_share(given: Any) -> float:
    """Return a share that is given as a number, or as a percentage such as `2%`."""
    if isinstance(given, str) and given.endswith("%"):
        return float(given.removesuffix("%")) / 100
    return float(given)


class Primary(Settings):
    """The one comparison that gets a verdict. All other metrics are descriptive."""

    metric: MetricName = "true_utility"
    """The metric that answers the question."""
    smallest_effect: Annotated[float, WithJsonSchema({"type": ["number", "string"]})] = Field(0.02, gt=0)
    """The smallest difference that matters, as a share of the control's mean: 0.02, or 2%."""

    @field_validator("smallest_effect", mode="wrap")
    @classmethod
    def _is_a_share(cls, given: Any, read_number: Callable[[Any], float]) -> float:
        if isinstance(given, str) and given.endswith("%"):
            return read_number(read_share(given))
        share = read_number(given)
        if share >= 1:
            raise ValueError(
                f"is a share of the control's mean, so {share:g} would be {share:.0%}. "
                f"It should be below 1: for {share:g}%, write {share / 100:g}"
            )
        return share

    @field_serializer("smallest_effect")
    def _can_be_read_again(self, share: float) -> float | str:
        return share if share < 1 else f"{100 * share:g}%"


class Side(Settings):
    """The listeners and days on one side of a contrast."""

    arm: str
    """The arm. Its name alone stands for all of its listeners and days."""
    group: str | None = None
    """A group of listeners, or one of the arm's `agents`."""
    period: Literal["whole", "early", "late"] = "whole"
    """All days, the first third or the last third."""


Sides = Annotated[
    list[Annotated[Side, BeforeValidator(_as_side)]],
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
    """A metric or an agent's diagnostic, or for `curve` the name of a curve."""
    against: Annotated[list[MetricOrDiagnostic], BeforeValidator(_listed)] = Field(default_factory=list)
    """For `scatter`, the metric along the other axis. For `agreement`, those that might predict `metric`."""
    lines: dict[str, Annotated[list[str], Field(min_length=1)]] = Field(default_factory=dict)
    """For `scatter`, arms to join into named curves that start at the control."""

    @model_validator(mode="after")
    def _can_be_drawn(self) -> Self:
        if self.kind != "curve":
            _may_be_measured(self.metric)
        elif self.metric not in CURVES:
            raise ValueError(f"there is no curve '{self.metric}'. {nearest(self.metric, CURVES)}")
        if self.kind == "scatter" and len(self.against) != 1:
            raise ValueError("a scatter needs one metric under `against`")
        if self.kind == "agreement" and not self.against:
            raise ValueError("an agreement needs metrics under `against`")
        return self
