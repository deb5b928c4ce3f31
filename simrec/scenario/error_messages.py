"""Pydantic's validation errors, reworded to say where a mistake was typed and what would mend it."""

import re
from collections.abc import Mapping
from typing import Any

from simrec.errors import nearest
from simrec.scenario.arms import FORMS
from simrec.scenario.service import Service
from simrec.settings import Settings
from simrec.storage.yaml_file import Key
from simrec.world.config import WorldConfig

Problem = Mapping[str, Any]  # one of `ValidationError.errors()`
Places = dict[Key, str]  # where each key was typed, such as a file and line; `()` stands for the whole

HEADINGS: dict[str, type[Settings]] = {"world": WorldConfig, "service": Service}


def explain(problem: Problem, places: Places) -> str:
    """Return one line for a problem: where it was typed, its dotted key and what is wrong."""
    key = _typed_key(problem)
    message = _message(problem)
    if not message.endswith((".", "?")):
        message += "."
    if key:
        message = f"{'.'.join(key)}: {message}"
    # A key that was never typed, such as a missing one, is placed at the nearest group that was.
    while key not in places:
        key = key[:-1]
    return f"{places[key]}: {message}"


def _typed_key(problem: Problem) -> tuple[str, ...]:
    """Return the key at fault as a user writes it, without the parts that validation added."""
    if problem["type"] == "placed":
        return tuple(str(part) for part in problem["ctx"]["key"])
    key = [str(part) for part in problem["loc"]]
    if len(key) > 2 and key[0] == "arms" and key[2] in FORMS:
        del key[2]
    if key[-2:] == ["share", "0"]:
        key.pop()  # a plain share is read as a ramp that starts on day 0
    if problem["type"] == "unknown_key":
        key.append(str(problem["ctx"]["key"]))
    return tuple(key)


def _message(problem: Problem) -> str:
    kind = problem["type"]
    given = problem["input"]
    if kind == "missing":
        return "is missing"
    if kind in ("model_type", "dict_type"):
        return f"should be a group of settings, such as {{key: value}}, not {given!r}"
    if kind == "literal_error":
        choices = re.findall(r"'([^']*)'", problem["ctx"]["expected"])
        return f"{given!r} is not a choice. {nearest(str(given), choices)}"
    if kind == "unknown_key" and not problem["loc"]:
        name = problem["ctx"]["key"]
        for heading, group in HEADINGS.items():
            if name in group.model_fields:
                return f"unknown key. Did you mean '{heading}.{name}'?"

    message = re.sub(r"^(Value error, |(Input|String|Dictionary) )", "", problem["msg"])
    if kind in ("unknown_key", "placed", "value_error") or isinstance(given, dict):
        return message
    requirement = message.split(", unable to")[0]
    return f"{requirement}, not {given!r}"
