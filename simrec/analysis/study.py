"""A finished study: its tables, written into a run folder and read back."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from simrec.errors import InputError, nearest
from simrec.storage.files import events_folder, whole_file

FORMAT = 1
TABLES = ("summary", "daily", "groups", "curves", "contrasts", "draws", "map", "diary")
_TEXT = {"arm", "metric", "verdict", "group", "curve", "contrast", "parameter", "note"}
_WHOLE = {"seed", "seeds", "paired_seeds", "day", "x", "genre", "fame", "plays", "listener", "track"}
_FLAGS = {"like", "attentive"}  # all other columns hold floats, or a swept setting's values
_FORMULA = r"^(?=[=+\-@'])"  # a spreadsheet would run a cell that starts so; an apostrophe keeps it text


@dataclass(frozen=True)
class Study:
    """A finished study. With a sweep, each table starts with a column for each swept setting.

    `summary`: each arm's mean of each metric across seeds, and its paired difference from the control.
    `daily`: `arm, seed, day, metric, value`.
    `groups`: the same by `group`, which is a group of listeners or one of an arm's several agents.
    `curves`: `arm, seed, curve, x, value`.
    `contrasts`: the scenario's named differences, for each metric.
    `draws`: `seed, parameter, value`, the worlds of a robustness study.
    `map`, `diary`: for the first seed, plays by genre and fame, and one listener's recommended plays.
    `info`: the contents of `run.json`; `info["scenario"]` holds every setting, `info["points"]` the sweep's
    combinations, and `info["failures"]` the arms that did not finish.
    """

    folder: Path
    info: dict[str, Any]
    summary: pd.DataFrame
    daily: pd.DataFrame
    groups: pd.DataFrame
    curves: pd.DataFrame
    contrasts: pd.DataFrame
    draws: pd.DataFrame
    map: pd.DataFrame
    diary: pd.DataFrame

    @property
    def report_path(self) -> Path:
        return self.folder / "report.html"

    def events(self, arm: str | None, seed: int | None = None, point: int = 0) -> pd.DataFrame:
        """One arm's log for one seed, by default the first. `None` for the arm gives the warm-up's.

        `point` counts a sweep's combinations, in the order of `info["points"]`.
        """
        scenario = self.info["scenario"]
        if arm is not None and arm not in scenario["arms"]:
            raise InputError(f"There is no arm '{arm}'. {nearest(arm, scenario['arms'])}")
        seed = scenario["first_seed"] if seed is None else seed
        if any((it["arm"], it["seed"], it["point"]) == (arm, seed, point) for it in self.info["failures"]):
            raise InputError(f"Arm {arm} failed on seed {seed}, so its log is not whole.")
        folder = self.folder / events_folder(arm, seed, point if scenario["sweep"] or point else None)
        files = sorted(folder.glob("*.parquet"))
        if not files:
            raise InputError(f"{folder}: no events.")
        return pd.concat(map(pd.read_parquet, files), ignore_index=True)

    def at(self, point: int) -> "Study":
        """The part of a swept study at one of its combinations."""
        values, tables = self.info["points"][point], []
        for table in (getattr(self, name) for name in TABLES):
            for key, value in values.items():
                table = table[table[key] == value].drop(columns=key)
            tables.append(table)
        return Study(self.folder, self.info, *tables)

    def save(self) -> None:
        for name in TABLES:
            table = getattr(self, name).copy()
            for column in (_TEXT | _swept_text(self.info)) & set(table):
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
        return Study(
            folder, info, *(_read_table(folder / f"{name}.csv", _swept_text(info)) for name in TABLES)
        )
    except InputError:
        raise
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{folder}: not a finished run ({error}).") from None


def _swept_text(info: dict[str, Any]) -> set[str]:
    return {key for key, value in info["points"][0].items() if isinstance(value, str)}


def _read_table(path: Path, swept_text: set[str]) -> pd.DataFrame:
    # All is read as text first, so that an arm may be called NA or 007.
    table = pd.read_csv(path, dtype=str, keep_default_na=False)
    for column, cells in table.items():
        if column in _TEXT | swept_text:
            table[column] = cells.str.removeprefix("'")
        elif column in _FLAGS:
            table[column] = cells == "True"
        else:
            table[column] = cells.replace("", "nan").astype(int if column in _WHOLE else float)
    return table
