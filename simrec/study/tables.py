"""Gathering the jobs' results into a study's tables."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from simrec.analysis.statistics import contrast_table, summarise
from simrec.analysis.study import TABLES, Study
from simrec.scenario.draws import draws
from simrec.scenario.sweeps import Point
from simrec.study.plan import Job, Trial

# Of the lists in a job's result.
COLUMNS = {
    "rows": ("day", "group", "metric", "value"),
    "curves": ("curve", "x", "value"),
    "map": ("day", "genre", "fame", "plays"),
    "diary": ("listener", "time", "track", "played", "like", "utility", "attentive"),
}


def gather(
    points: Sequence[Point],
    trials: Sequence[Trial],
    failed: Mapping[Job, str],
    folder: Path,
    info: dict[str, Any],
) -> Study:
    parts: dict[str, list[pd.DataFrame]] = defaultdict(list)
    notes: dict[str, list[dict[str, Any]]] = {"failures": [], "refusals": [], "timings": []}
    for number, (values, scenario) in enumerate(points):
        rows: dict[str, list[tuple[Any, ...]]] = {name: [] for name in COLUMNS}
        own = [job for trial in trials if (trial.point or 0) == number for job in trial.arms]
        for job in sorted(own, key=lambda job: list(scenario.arms).index(job.arm or "")):
            about = {"arm": job.arm, "seed": job.trial.seed, "point": number}
            if job in failed:
                notes["failures"].append(about | {"cause": failed[job]})
                continue
            result = json.loads((folder / job.output).read_bytes())
            notes["timings"].append(about | {"seconds": round(result["seconds"], 1)})
            notes["refusals"] += [about | {"cause": cause} for cause in result["refusals"]]
            for name, found in rows.items():
                found += [(job.arm, job.trial.seed, *row) for row in result[name]]
        raw = {
            name: pd.DataFrame(found, columns=["arm", "seed", *COLUMNS[name]]) for name, found in rows.items()
        }
        measured = raw.pop("rows")
        daily = measured[measured["group"] == ""].drop(columns="group")
        drawn = [(seed, *item) for seed in scenario.seed_list for item in draws(scenario, seed).items()]
        tables = raw | {
            "summary": summarise(daily, scenario),
            "daily": daily,
            "groups": measured[measured["group"] != ""],
            "contrasts": contrast_table(measured, scenario),
            "draws": pd.DataFrame(drawn, columns=["seed", "parameter", "value"]),
        }
        for name, table in tables.items():
            parts[name].append(table.assign(**values)[[*values, *table]])
    info = info | notes | {"points": [point.values for point in points]}
    return Study(folder, info, *(pd.concat(parts[name], ignore_index=True) for name in TABLES))
