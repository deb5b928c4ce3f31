"""`simrec calibrate`: fit a world to an imported log, check it on a later period and write its file."""

import math
import textwrap
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from simrec.data.calibration.fitting import WITNESS, Fit, fit, margins, weighted
from simrec.data.calibration.periods import Periods, cut
from simrec.data.calibration.world_from_log import observe
from simrec.data.importing import read_imported
from simrec.data.realism.reference_runs import Trial, average, measure_all, pool, reference
from simrec.data.realism.statistics import Figures, measure
from simrec.data.realism.targets import HELD_OUT, STATISTICS, TOLERANCE
from simrec.data.track_facts import count, friend_matrix, track_facts
from simrec.errors import InputError, refuse_existing
from simrec.scenario.model import FORMAT
from simrec.storage.files import whole_file
from simrec.storage.yaml_file import dump_yaml
from simrec.world.config import WorldConfig, notes

FIT_SEEDS, CHECK_SEEDS = range(1000, 1002), range(2000, 2006)
ROUGH_EVENTS, ROUGH_DAYS = 350_000, 42
FEWEST_LISTENERS = 200  # in a trial, so that chance does not swamp the parameters' effects
IDENTIFIABLE = 0.1  # widest margin, as a share of the parameter's range
MATCHED = 0.25  # on the scale of the fit, where this is about a quarter
REAL_RELEASE_RATE = 0.0005
# In a log without times a row may stand for any number of plays.
NEED_TIMES = ("listens_p90_over_median", "top_tracks_share")


@dataclass(frozen=True)
class Calibration:
    """`parameters`: `value, low, high, identifiable` for each one that was fitted.
    `statistics`: `real, simulated` in the fitted period, `later_real, later_simulated`, and `held_out`.
    """

    path: Path
    world: WorldConfig
    parameters: pd.DataFrame
    statistics: pd.DataFrame
    notes: list[str]

    def lines(self) -> list[str]:
        table = self.statistics.copy()
        for column, period in ((2, ""), (5, "later_")):
            real = table[f"{period}real"]
            table.insert(column, f"{period}error", table[f"{period}simulated"] / real.where(real != 0) - 1)
        # One that the simulation can't show is a miss.
        later = table["later_error"][table["later_real"].abs() > 0].abs() <= TOLERANCE
        percent = dict.fromkeys(("error", "later_error"), "{:+z.0%}".format)
        unknown = [name for name in WITNESS if name not in self.parameters.index]
        loose = self.parameters.index[~self.parameters["identifiable"]]
        remarks = [
            *self.notes,
            f"In the later period {later.sum()} of {len(later)} statistics are within {TOLERANCE:.0%}."
            if len(later)
            else "The log has no later period to check the fit on.",
            f"Fitted, but not pinned down by this log: {', '.join(loose) or 'none'}.",
            f"Left at their defaults, as this log has no statistic for them: {', '.join(unknown) or 'none'}.",
            "No log determines the parameters marked `assumed` in the world file.",
        ]
        tables = [
            table.to_string(formatters=percent, float_format="{:.3g}".format, na_rep="-"),
            self.parameters.to_string(float_format="{:.3g}".format),
        ]
        return [
            *(f"{text}\n" for text in tables if len(self.parameters)),
            *(textwrap.fill(remark, 100, subsequent_indent="  ") for remark in remarks),
            f"Wrote {self.path}. Use it with --set world={self.path}",
        ]


def calibrate(
    events: str | Path, out: str | Path, from_data: bool = False, workers: int | None = None
) -> Calibration:
    """With `from_data`, the catalogue, tastes and friendships come from the log, in a file beside `out`."""
    out = Path(out)
    data = out.parent / f"{out.stem}.data.npz"
    refuse_existing(out, data)
    log = read_imported(events)
    periods, size = cut(log), count(log, "track")
    artists, friends = track_facts(log).artist, friend_matrix(log)
    early, late = (measure(part, artists, friends) for part in (periods.early, periods.late))
    if not log.has("time"):
        early = {name: value for name, value in early.items() if name not in NEED_TIMES}
    if not from_data and not set(early) & set(WITNESS.values()):
        raise InputError(f"{events} has no times, reactions, lengths or friends to fit to. Try --from-data.")
    start = WorldConfig(
        listeners=count(log, "listener"), tracks=size, releases_per_day=round(REAL_RELEASE_RATE * size, 2)
    )
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        scratch = TemporaryDirectory(prefix=".simrec-calibrate-", dir=out.parent)
    except OSError as error:
        raise InputError(f"Can't write into {out.parent}: {error.strerror}.") from None
    with scratch:
        if from_data:
            observed, draft = observe(log, periods.split), Path(scratch.name, data.name).absolute()
            observed.save(draft)
            start = start.model_copy(update={"data": str(draft), "genres": len(observed.genre_styles)})
        found, runs, later_runs = _fit_and_check(start, early, periods, workers)
        refuse_existing(out, data)  # again, as a fit takes minutes
        world = found.world.model_copy(update={"data": str(draft.rename(data)) if from_data else None})
    columns = {
        "real": early,
        "simulated": average(runs),
        "later_real": late,
        "later_simulated": average(later_runs),
    }
    statistics = pd.DataFrame(columns, [name for name in STATISTICS if name in early], dtype=float)
    statistics["held_out"] = statistics.index.isin(HELD_OUT)
    result = Calibration(out, world, _parameters(found, early, runs), statistics, periods.notes)
    _write(result, data.name if from_data else None)
    return result


def _fit_and_check(
    start: WorldConfig, targets: Figures, periods: Periods, workers: int | None
) -> tuple[Fit, list[Figures], list[Figures]]:
    """The fit, and the fitted world's statistics in each period on seeds that the fit did not use."""
    listeners, tracks = (
        max(periods.listeners, FEWEST_LISTENERS),
        start.tracks if start.data else periods.tracks,
    )
    shape = {"listeners": listeners, "tracks": tracks, "releases_per_day": REAL_RELEASE_RATE * tracks}
    trial = Trial(reference(), periods.early_days, 0, shape)
    days = min(trial.days, ROUGH_DAYS)
    few = min(ROUGH_EVENTS / (len(periods.early) * days / trial.days), 1)
    rough = replace(
        trial, days=days, changes=shape | {"listeners": max(math.ceil(few * listeners), FEWEST_LISTENERS)}
    )
    checks = [replace(trial, seed=seed) for seed in CHECK_SEEDS]
    if periods.late_days:
        checks += [replace(check, since=trial.days, days=trial.days + periods.late_days) for check in checks]
    with pool(workers) as mapper:
        found = fit(start, targets, [replace(trial, seed=seed) for seed in FIT_SEEDS], rough, mapper)
        runs = measure_all(mapper, checks, [found.world])[0]
    return found, runs[: len(CHECK_SEEDS)], runs[len(CHECK_SEEDS) :]


def _parameters(found: Fit, targets: Figures, runs: list[Figures]) -> pd.DataFrame:
    ranges, margin = found.ranges, margins(found, runs, len(FIT_SEEDS))
    place = ranges.place(found.world)
    low, high = (ranges.values(np.clip(place + side * margin, 0, 1)) for side in (-1, 1))
    table = pd.DataFrame({"value": ranges.values(place), "low": low, "high": high})
    # One at the end of its range, or whose own statistic is still far off, wants what the model can't give.
    witnesses = [WITNESS[name] for name in ranges.names]
    matched = np.abs(weighted(average(runs), witnesses) - weighted(targets, witnesses)) < MATCHED
    return table.assign(identifiable=(margin <= IDENTIFIABLE) & (np.abs(place - 0.5) < 0.49) & matched)


def _write(result: Calibration, data: str | None) -> None:
    """Every parameter is written, so that the file means the same world whatever later defaults are."""
    lines = [
        "# A world from `simrec calibrate`. A scenario names it as `world: FILE`.",
        f"format: {FORMAT}",
        "world:",
    ]
    for name, value in (result.world.model_dump() | {"data": data}).items():
        origin = {"fitted": "default, fitted to published figures"}.get(
            kind := notes(name).get("origin", ""), kind
        )
        if name in result.parameters.index:
            row = result.parameters.loc[name]
            origin = (
                f"fitted, {row.low:g} to {row.high:g}" if row.identifiable else "fitted, but not pinned down"
            )
        lines.append(textwrap.indent(dump_yaml({name: value}).strip(), "  ") + f"  # {origin}" * bool(origin))
    with whole_file(result.path) as path:
        path.write_text("\n".join(lines) + "\n", encoding="utf-8")
