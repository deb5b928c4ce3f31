"""The account of an import: where every row and column went."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class FileReport:
    """One input file. `read` is `used` plus the sum of `dropped`."""

    name: str
    columns: dict[str, str]  # role -> the file's name for it
    unused: list[str]
    read: int = 0
    dropped: dict[str, int] = field(default_factory=dict)  # reason -> rows

    @property
    def used(self) -> int:
        return self.read - sum(self.dropped.values())

    def drop(self, reason: str, rows: int) -> None:
        if rows:
            self.dropped[reason] = self.dropped.get(reason, 0) + rows

    def reasons(self) -> str:
        """Sentences to follow an error message."""
        return "".join(f" Dropped {rows:,}: {reason}." for reason, rows in self.dropped.items())

    def ignore(self, *roles: str) -> None:
        """List these roles' columns as not used."""
        self.unused += [self.columns.pop(role) for role in roles if role in self.columns]

    def lines(self) -> list[str]:
        return [
            f"{self.name}: {self.read:,} rows read, {self.used:,} used",
            "  columns: " + ", ".join(f"{role}={name}" for role, name in self.columns.items()),
            *([f"  columns not used: {', '.join(self.unused)}"] if self.unused else []),
            *(f"  dropped {rows:,}: {reason}" for reason, rows in self.dropped.items()),
        ]


@dataclass
class ImportReport:
    """What `import_log` read, decided and wrote."""

    files: list[FileReport] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    lacks: list[str] = field(default_factory=list)  # event columns that are null throughout
    written: dict[Path, int] = field(default_factory=dict)  # file -> rows

    def lines(self) -> list[str]:
        """Plain text, to print without markup: it holds the user's names and values."""
        return [
            *(line for file in self.files for line in file.lines()),
            *self.notes,
            *([f"The log lacks, and so these are null: {', '.join(self.lacks)}."] if self.lacks else []),
            *(f"Wrote {rows:,} rows to {path}" for path, rows in self.written.items()),
        ]
