"""What the user can say about a log, where its values alone don't settle how to read it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass

from simrec.data.importing.roles import ROLES
from simrec.errors import InputError, nearest

PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
LENGTH_FORMATS = ("mm:ss", "hh:mm:ss")
CLOCK_FORMATS = ("hhmm", "hhmmss", "hours", "minutes", "seconds", "days")


@dataclass(frozen=True)
class Options:
    """The options of one import. `import_log` documents each."""

    columns: Mapping[str, str]
    date_format: str | None
    clock_format: str | None
    length_format: str | None
    zones: Mapping[str, str]
    decimal: str | None
    rating_scale: tuple[float, float] | None
    encoding: str | None
    quotes: bool | None
    one_listener: bool

    def __post_init__(self) -> None:
        for role in self.columns:
            if role not in ROLES:
                raise InputError(f"--column {role}=...: '{role}' is not a role. {nearest(role, ROLES)}")
        if self.clock_format and self.clock_format not in CLOCK_FORMATS:
            choices = nearest(self.clock_format, CLOCK_FORMATS)
            raise InputError(f"--clock-format {self.clock_format} is not known. {choices}")
        if self.length_format not in (None, *LENGTH_FORMATS):
            raise InputError(
                f"--length-format {self.length_format}: should be {' or '.join(LENGTH_FORMATS)}."
            )
        for zone, offset in self.zones.items():
            if not re.fullmatch(r"[A-Za-z]+=[+-][01]\d:[0-5]\d", f"{zone}={offset}"):
                raise InputError(f"--zone {zone}={offset}: should have the form BST=+01:00.")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal {self.decimal}: should be a point or a comma.")
        if self.rating_scale and not -1e9 < self.rating_scale[0] < self.rating_scale[1] < 1e9:
            raise InputError("--rating-scale should give the lowest rating and then the highest, as in 1:5.")
        if self.one_listener and self.columns.get("listener"):
            raise InputError("Give either --one-listener or --column listener=NAME, not both.")
