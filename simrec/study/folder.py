"""The run folder: claiming one, writing a study into it and reading it back."""

import itertools
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pandas as pd

from simrec.errors import InputError, nearest

FORMAT = 1
TABLES = ("summary", "daily", "ages")
_TEXT, _WHOLE = {"arm", "metric", "verdict"}, {"seed", "seeds", "day", "age"}  # columns; others are floats
_FORMULA = r"^(?=[=+\-@'])"  # a spreadsheet would run a cell that starts so; an apostrophe keeps it text


@dataclass(frozen=True)
class Study:
    """A finished study.

    `summary`: each arm's mean of each metric across seeds, and its paired difference from the control.
    `daily`: `arm, seed, day, metric, value`.
    `ages`: `arm, seed, age, share`, the share of releases recommended within `age` days.
    `info`: the contents of `run.json`; `info["scenario"]` holds every setting, and `info["failures"]`
    the arms that did not finish.
    """

    folder: Path
    summary: pd.DataFrame
    daily: pd.DataFrame
    ages: pd.DataFrame
    info: dict[str, Any]

    @property
    def report_path(self) -> Path:
        return self.folder / "report.html"

    def events(self, arm: str | None, seed: int | None = None) -> pd.DataFrame:
        """One arm's log for one seed, by default the first. `None` for the arm gives the warm-up's."""
        scenario = self.info["scenario"]
        if arm is not None and arm not in scenario["arms"]:
            raise InputError(f"There is no arm '{arm}'. {nearest(arm, scenario['arms'])}")
        folder = events_folder(self.folder, arm, scenario["first_seed"] if seed is None else seed)
        files = sorted(folder.glob("*.parquet"))
        if not files:
            raise InputError(f"{folder}: no events.")
        return pd.concat(map(pd.read_parquet, files), ignore_index=True)

    def save(self) -> None:
        for name in TABLES:
            table = getattr(self, name).copy()
            for column in _TEXT & set(table):
                table[column] = [re.sub(_FORMULA, "'", text) for text in table[column]]
            with whole_file(self.folder / f"{name}.csv") as path:
                table.to_csv(path, index=False)
        with whole_file(self.folder / "run.json") as path:
            path.write_text(json.dumps({"format": FORMAT} | self.info, indent=2))


def load(folder: str | Path) -> Study:
    """Open a run folder. It runs none of the folder's code and needs none of its agents."""
    folder = Path(folder)
    try:
        info = json.loads((folder / "run.json").read_bytes())
        if info["format"] != FORMAT:
            raise InputError(f"{folder}: written in format {info['format']}, but this simrec reads {FORMAT}.")
        tables = [_read_table(folder / f"{name}.csv") for name in TABLES]
    except (OSError, KeyError, TypeError, json.JSONDecodeError, pd.errors.EmptyDataError) as error:
        raise InputError(f"{folder}: not a finished run ({error}).") from None
    return Study(folder, tables[0], tables[1], tables[2], info)


def _read_table(path: Path) -> pd.DataFrame:
    # All is read as text first, so that an arm may be called NA or 007.
    table = pd.read_csv(path, dtype=str, keep_default_na=False)
    for column, cells in table.items():
        if column in _TEXT:
            table[column] = cells.str.removeprefix("'")
        else:
            table[column] = cells.replace("", "nan").astype(int if column in _WHOLE else float)
    return table


def events_folder(folder: Path, arm: str | None, seed: int) -> Path:
    parent = folder / "warmup" if arm is None else folder / "events" / f"arm={quote(arm, safe='')}"
    return parent / f"seed={seed}"


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """A temporary path that becomes `path` once it is written, so that the file is whole or absent."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def claim(out: Path | None, name: str, first_file: str, text: str) -> Path:
    """Take an unused folder by writing its first file: `out`, or else the first free `runs/NAME-N`."""
    stem = re.sub(r"[^\w-]+", "_", name)[:50]
    for folder in [out] if out else (Path("runs", f"{stem}-{number}") for number in itertools.count(1)):
        try:
            folder.mkdir(parents=True, exist_ok=True)
            if not any(folder.iterdir()):
                with (folder / first_file).open("x", encoding="utf-8") as file:
                    file.write(text)
                return folder
        except FileExistsError:
            continue
        except OSError as error:
            raise InputError(f"{folder}: {error.strerror}.") from None
    raise InputError(f"{out}: already in use, and no run overwrites another. Name a new or empty folder.")
