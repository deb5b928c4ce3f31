"""What every step of an import shares."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from simrec.data.importing.options import Options
from simrec.data.importing.report import ImportReport
from simrec.data.importing.sql import Database


@dataclass
class Workspace:
    """The scratch database and folder of one import, the user's options, and the report so far."""

    db: Database
    folder: Path
    options: Options
    report: ImportReport
    _numbers: Iterator[int] = field(default_factory=count)

    def new_name(self, prefix: str) -> str:
        """Return a name that no table or scratch file has yet."""
        return f"{prefix}_{next(self._numbers)}"

    def note(self, sentence: str) -> None:
        """Tell the user of a decision."""
        if sentence not in self.report.notes:
            self.report.notes.append(sentence)
