"""The base of every group of settings, and the kinds of value that people type into them."""

import re
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, PlainSerializer, WithJsonSchema, model_validator
from pydantic_core import PydanticCustomError

from simrec.errors import nearest
from simrec.events import DAY, HOUR, MINUTE

_SECONDS_IN = {"w": 7 * DAY, "d": DAY, "h": HOUR, "m": MINUTE, "s": 1}


class Settings(BaseModel):
    """Validated, frozen settings. The string under each field is its documentation."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, validate_default=True, use_attribute_docstrings=True
    )

    @model_validator(mode="before")
    @classmethod
    def _name_unknown_keys(cls, given: Any) -> Any:
        if given is None:
            return {}  # a heading with nothing under it
        if not isinstance(given, dict):
            return given
        for key in given:
            if key not in cls.model_fields:
                hint = nearest(str(key), cls.model_fields)
                raise PydanticCustomError("unknown_key", "unknown key. {hint}", {"hint": hint, "key": key})
        return given


def _read_exponent(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if re.fullmatch(r"\d+(\.000)+", value):
        raise ValueError(f"'{value}' could be read two ways. Write it without the point")
    if re.fullmatch(r"\d+(\.\d+)?[eE]\+?\d+", value):
        return float(value)
    return value


def _read_duration(value: Any) -> float:
    text = str(value).strip().lower()
    typed = re.fullmatch(r"(\d+(?:\.\d+)?) ?([wdhms])", text)
    if typed:
        number, unit = typed.groups()
        seconds = float(number) * _SECONDS_IN[unit]
        return float(round(seconds))
    if value == "0":
        return 0.0
    if isinstance(value, int | float) and 0 <= value < 1e12:
        return float(round(value))
    raise ValueError("should be a number and one of the units s, m, h, d and w, such as 10m or 24h")


def _write_duration(seconds: float) -> str:
    """Return the duration in the largest unit that divides it."""
    unit = next(unit for unit, size in _SECONDS_IN.items() if seconds % size == 0)
    return f"{seconds / _SECONDS_IN[unit]:.0f}{unit}"


Count = Annotated[int, BeforeValidator(_read_exponent)]
"""A whole number, which may be typed as 10000, 10_000 or 1e4."""

Duration = Annotated[
    float,
    BeforeValidator(_read_duration),
    PlainSerializer(_write_duration),
    WithJsonSchema({"type": ["string", "number"], "pattern": r"^(0|\d+(\.\d+)? ?[wdhmsWDHMS])$"}),
]
"""Typed with a unit, as in 10m or 24h, and held in whole seconds. Python may give the seconds."""
