"""The points of a sweep, each a scenario of its own."""

import functools
import itertools
import json
import math
from typing import Any, NamedTuple

from simrec.errors import InputError
from simrec.plugins.registry import find_agent
from simrec.scenario.draws import varied
from simrec.scenario.model import Scenario

MAX_POINTS = 200
SWEEPABLE = ("days", "warmup_days", "offline_days", "threads", "timeline")
SWEEPABLE_WITHIN = ("world", "service", "incumbent", "arms")


class Point(NamedTuple):
    """One combination of a sweep's values. A scenario without a sweep has one point, with none."""

    values: dict[str, Any]  # by dotted key, each a number or text
    scenario: Scenario


def put(content: dict[str, Any], key: tuple[str, ...], value: Any) -> None:
    """Set a nested value, making the groups on the way to it."""
    for parent in key[:-1]:
        if content.get(parent) is None:
            content[parent] = {}
        content = content[parent]
        if not isinstance(content, dict):
            raise InputError(f"'{parent}' is a single value and has no settings inside it")
    content[key[-1]] = value


def points(scenario: Scenario) -> list[Point]:
    if not scenario.sweep:
        return [Point({}, scenario)]
    if (count := math.prod(map(len, scenario.sweep.values()))) > MAX_POINTS:
        raise InputError(f"its {count:,} combinations are past the limit of {MAX_POINTS}")
    for dotted in scenario.sweep:
        first, *rest = dotted.split(".")
        if dotted not in SWEEPABLE and (first not in SWEEPABLE_WITHIN or not rest):
            within = ", ".join(SWEEPABLE_WITHIN)
            raise InputError(f"'{dotted}' can't be swept. Sweep {', '.join(SWEEPABLE)} or a key in {within}")
        if first == "world" and rest[0] in varied(scenario):
            raise InputError(f"'{dotted}' is also listed under robustness, whose draws would replace it")
        if first == "arms" and rest[0] not in scenario.arms:
            raise InputError(f"there is no arm '{rest[0]}'")
    found = [_point(scenario, values) for values in itertools.product(*scenario.sweep.values())]
    if len({str(point.values) for point in found}) < len(found):
        raise InputError("a value is given twice")
    for key in scenario.sweep:
        # A column holds numbers or text, never both.
        for point in found if any(isinstance(it.values[key], str) for it in found) else ():
            point.values[key] = str(point.values[key])
    return found


def _point(scenario: Scenario, values: tuple[Any, ...]) -> Point:
    content: dict[str, Any] = scenario.model_dump(mode="json") | {"sweep": {}, "robustness": varied(scenario)}
    keys = [tuple(dotted.split(".")) for dotted in scenario.sweep]
    for key in keys:
        # Defaults that were filled in would outrank those of another agent or preset.
        if key[-1] == "agent" or key[-2:] == ("settings", "size"):
            policy = at(content, key[: -1 if key[-1] == "agent" else -2])
            if isinstance(policy, dict) and "agent" in policy:
                settings, config = policy["settings"], find_agent(policy["agent"]).Config
                preset = _chosen(
                    {"size": settings["size"]} if "size" in settings else {}, config().model_dump()
                )
                policy["settings"] = preset | _chosen(settings, config(**preset).model_dump(mode="json"))
    for key, value in zip(keys, values, strict=True):
        put(content, key, value)
    made = Scenario.model_validate(content)
    checked = made.model_dump(mode="json")
    labels = (_label(at(checked, key)) for key in keys)
    return Point(dict(zip(scenario.sweep, labels, strict=True)), made)


def at(content: Any, key: tuple[str, ...]) -> Any:
    return functools.reduce(
        lambda group, name: group.get(name) if isinstance(group, dict) else None, key, content
    )


def _chosen(settings: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    return {
        key: _chosen(value, defaults[key]) if isinstance(value, dict) and defaults[key] else value
        for key, value in settings.items()
        if value != defaults[key]
    }


def _label(value: Any) -> Any:
    return value if type(value) in (int, float, str) else json.dumps(value)
