"""`simrec.run`: from a scenario to a finished run folder."""

import math
import platform
import time
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from simrec.errors import InputError
from simrec.scenario import Scenario
from simrec.scenario_file import ScenarioSource, dump_scenario, read_scenario
from simrec.study.folder import Study, claim
from simrec.study.jobs import ArmResult
from simrec.study.statistics import summarise
from simrec.study.workers import run_jobs

LIBRARIES = (
    "simrec",
    "numpy",
    "numba",
    "scipy",
    "torch",
    "implicit",
    "faiss-cpu",
    "gymnasium",
    "simpy",
    "networkx",
)
QUICK = {"world.listeners": 300, "world.tracks": 1500, "days": 8, "warmup_days": 7, "seeds": 2}
QUICK_BUDGET = 0.15


def run(
    scenario: ScenarioSource,
    out: str | Path | None = None,
    *,
    quick: bool = False,
    seeds: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    workers: int | None = None,
    device: str = "cpu",
    progress: bool = True,
    report: bool = True,
) -> Study:
    """Run a study and write its folder.

    `scenario` is a file, the name of a shipped scenario or a mapping. `overrides` replaces settings by
    dotted key. `quick` shrinks the study to a preview; `seeds` and `overrides` still have the last word.
    An arm that fails does not stop the others: see `Study.info["failures"]`.
    """
    typed = dict(overrides or {}) | ({} if seeds is None else {"seeds": seeds})
    study = read_scenario(scenario, typed)
    if quick:
        study = read_scenario(study, _preview(study, typed))
    _check_options(workers, device)
    folder = claim(None if out is None else Path(out), study.name, "scenario.yaml", dump_scenario(study))

    started = time.perf_counter()
    outcomes = run_jobs(study, folder, workers, device, progress)
    finished = _collect(study, folder, outcomes, {"device": device, "seconds": time.perf_counter() - started})
    finished.save()
    if report:
        # Plotting takes a second or two to load, which a run without a report should not pay.
        from simrec.report.page import write_report

        write_report(finished)
    return finished


def _preview(scenario: Scenario, typed: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that shrink a study, less any that the user typed."""
    world, fixed = scenario.world, {*typed, *["world.tracks"] * bool(scenario.world.data)}
    sizes = scenario.model_dump() | {"world.listeners": world.listeners, "world.tracks": world.tracks}
    smaller = {key: sizes[key] if key in fixed else min(sizes[key], size) for key, size in QUICK.items()}
    smaller["world.releases_per_day"] = world.releases_per_day * smaller["world.tracks"] / world.tracks
    smaller["service.budget"] = scenario.service.budget * QUICK_BUDGET
    smaller["arms"] = arms = scenario.model_dump()["arms"]
    for name, arm in arms.items():
        if "budget" in arm["pipeline"] and f"arms.{name}.pipeline.budget" not in typed:
            arm["pipeline"]["budget"] *= QUICK_BUDGET
    return {key: value for key, value in smaller.items() if key == "arms" or key not in typed} | {
        "preview": True
    }


def _check_options(workers: int | None, device: str) -> None:
    if workers is not None and workers < 1:
        raise InputError(f"workers should be at least 1, not {workers}.")
    check_device(device)


def check_device(device: str) -> None:
    if device == "cpu":
        return
    import torch

    usable = ["cpu", *(["cuda"] if torch.cuda.is_available() else [])]
    usable += [f"cuda:{number}" for number in range(torch.cuda.device_count())]
    if device not in usable:
        raise InputError(f"PyTorch finds no device '{device}' on this machine. It has: {', '.join(usable)}.")


def _collect(
    scenario: Scenario,
    folder: Path,
    outcomes: Mapping[tuple[str, int], ArmResult | str],
    notes: dict[str, Any],
) -> Study:
    daily, ages, failures, timings = [], [], [], []
    for arm in scenario.arms:
        for seed in scenario.seed_list:
            outcome = outcomes[arm, seed]
            if isinstance(outcome, str):
                failures.append({"arm": arm, "seed": seed, "cause": outcome})
                continue
            timings.append({"arm": arm, "seed": seed, "seconds": round(outcome.seconds, 1)})
            ages += [(arm, seed, age + 1, share) for age, share in enumerate(outcome.recommended_by_age)]
            for day, values in enumerate(outcome.daily):
                daily += [(arm, seed, day, name, float(v)) for name, v in values.items() if not math.isnan(v)]
    table = pd.DataFrame(daily, columns=["arm", "seed", "day", "metric", "value"])
    info = notes | {
        "failures": failures,
        "timings": timings,
        "versions": {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES},
        "scenario": scenario.model_dump(mode="json"),
    }
    by_age = pd.DataFrame(ages, columns=["arm", "seed", "age", "share"])
    return Study(folder, summarise(table, scenario), table, by_age, info)
