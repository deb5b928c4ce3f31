"""How the work around a simulation grows, from the usual size to ten times its listeners and tracks."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

import simrec
from simrec.data.calibration.calibrate import calibrate
from simrec.data.importing import import_log
from simrec.metrics.measures import Measures
from simrec.report.page import write_report
from simrec.scenario.reading import read_scenario
from simrec.service.loop import Loop
from simrec.world.world import World

DAYS = 14


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def content(scale: int) -> dict:
    arms = {name: {"agent": name} for name in ("popular", "radio")}
    world = {"listeners": 1500 * scale, "tracks": 6000 * scale}
    return {"days": DAYS, "warmup_days": 0, "seeds": 2, "world": world, "arms": arms}


def simulation(scale: int) -> dict[str, float]:
    scenario = read_scenario(content(scale))
    building = seconds(lambda: World(scenario.world, 0, 0, DAYS).scene)
    loop = Loop(scenario, "radio", World(scenario.world, 0, 0, DAYS), np.zeros(0, simrec.EVENT))
    loop.seats[0].warm_start()
    measures, spent = Measures(loop), []
    for _ in range(DAYS):
        loop.run_day(
            lambda day: spent.append(seconds(lambda: measures.measure_day(day))),
            lambda *batch: spent.append(seconds(lambda: measures.observe(*batch))),
        )
    return {"Building a world": building, f"Metrics of {DAYS} days": sum(spent)}


def files(scale: int, folder: Path) -> dict[str, float]:
    study = simrec.run(content(scale), folder / "run", progress=False, report=False)
    plays = pd.read_parquet(study.folder / "events/arm=radio/seed=0")
    plays.drop(columns=["position", "agent", "propensity", "version"]).to_csv(folder / "log.csv", index=False)
    check = [Path(sys.executable).with_name("simrec"), "check", study.folder / "scenario.yaml"]
    return {
        "Events in the log": len(plays),
        "`simrec check`": seconds(lambda: subprocess.run(check, check=True, capture_output=True)),
        "The report": seconds(lambda: write_report(study)),
        "`import`": seconds(lambda: import_log(folder / "log.csv", folder / "log.parquet")),
        "`calibrate`": seconds(lambda: calibrate(folder / "log.parquet", folder / "world.yaml")),
    }


if __name__ == "__main__":
    simulation(1)  # loads the kernels
    with tempfile.TemporaryDirectory() as scratch:
        table = {scale: simulation(scale) | files(scale, Path(scratch, str(scale))) for scale in (1, 10)}
    print(pd.DataFrame(table).round(2).to_string())
