"""`simrec calibrate`: fit a world to an imported log, check it on a later period and write its file."""

import math
import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd

from simrec.data.calibration.evidence import cautions, has_enough_listeners
from simrec.data.calibration.fitting import WITNESS, Fit, fit, margins, weighted
from simrec.data.calibration.periods import Periods, split_periods
from simrec.data.calibration.result import Calibration
from simrec.data.calibration.world_from_log import observe
from simrec.data.importing import ImportedLog, read_imported
from simrec.data.realism.reference_runs import ReferenceRun, average, measure_all, pool, reference
from simrec.data.realism.statistics import Figures, measure
from simrec.data.realism.targets import HELD_OUT, STATISTICS
from simrec.data.track_facts import friend_matrix, listener_count, track_count, track_facts
from simrec.errors import InputError, refuse_existing
from simrec.world.config import REAL_RELEASE_RATE, WorldConfig

FIT_SEEDS = range(1000, 1002)
CHECK_SEEDS = range(2000, 2006)
ROUGH_EVENTS = 350_000  # in the smaller simulations that measure the slopes
ROUGH_DAYS = 42
FEWEST_SIMULATED = 200  # listeners, so that chance does not swamp the parameters' effects
IDENTIFIABLE = 0.1  # widest margin, as a share of the parameter's range
RANGE_END = 0.01  # a parameter this near an end of its range is taken to be at it
MATCHED = 0.25  # on the scale of the fit, where this is about a quarter
# In a log without times a row may stand for any number of plays.
NEED_TIMES = ("listens_p90_over_median", "top_tracks_share")


class _CheckedFit(NamedTuple):
    """A fit, and the fitted world's statistics in each period on seeds that the fit did not use."""

    fit: Fit
    early_runs: list[Figures]
    late_runs: list[Figures]


def calibrate(
    events: str | Path,
    out: str | Path,
    from_data: bool = False,
    workers: int | None = None,
    *,
    warn: Callable[[str], object] = warnings.warn,
) -> Calibration:
    """Fit a world to the imported log `events`, and write it to the world file `out`.

    With `from_data`, the catalogue, tastes and friendships come from the log, in a file beside `out`.
    Before the fit starts, `warn` is told if the log is too small or too bare to determine much.
    """
    out = Path(out)
    data_file = out.parent / f"{out.stem}.data.npz"
    refuse_existing(out, data_file)
    log = read_imported(events)
    periods = split_periods(log)
    targets, late_targets = _real_statistics(log, periods)
    if not from_data and targets.keys().isdisjoint(WITNESS.values()):
        raise InputError(f"{events} has no times, reactions, lengths or friends to fit to. Try --from-data.")
    weaknesses = cautions(log, periods, targets)
    for weakness in weaknesses:
        warn(weakness)

    start = _starting_world(log)
    with _scratch_folder(out.parent) as scratch:
        draft = Path(scratch, data_file.name).absolute()
        if from_data:
            observed = observe(log, before=periods.late_start)
            observed.save(draft)
            start = start.model_copy(update={"data": str(draft), "genres": len(observed.genre_styles)})
        checked = _fit_and_check(start, targets, periods, workers)
        refuse_existing(out, data_file)  # again, as a fit takes minutes
        world = checked.fit.world
        if from_data:
            draft.rename(data_file)
            world = world.model_copy(update={"data": str(data_file)})

    result = Calibration(
        path=out,
        world=world,
        parameters=_parameter_table(checked, targets, periods),
        statistics=_statistics_table(checked, targets, late_targets),
        notes=periods.notes + weaknesses,
    )
    result.write_world_file(data_file.name if from_data else None)
    return result


def _real_statistics(log: ImportedLog, periods: Periods) -> tuple[Figures, Figures]:
    artists = track_facts(log).artist
    friends = friend_matrix(log)
    early = measure(periods.early, artists, friends)
    late = measure(periods.late, artists, friends)
    if not log.has("time"):
        early = {name: value for name, value in early.items() if name not in NEED_TIMES}
    return early, late


def _starting_world(log: ImportedLog) -> WorldConfig:
    tracks = track_count(log)
    return WorldConfig(listeners=listener_count(log), tracks=tracks)


def _scratch_folder(parent: Path) -> TemporaryDirectory[str]:
    try:
        parent.mkdir(parents=True, exist_ok=True)
        return TemporaryDirectory(prefix=".simrec-calibrate-", dir=parent)
    except OSError as error:
        raise InputError(f"Can't write into {parent}: {error.strerror}.") from None


def _simulated_listeners(periods: Periods) -> int:
    return max(periods.listeners, FEWEST_SIMULATED)


def _fit_and_check(
    start: WorldConfig, targets: Figures, periods: Periods, workers: int | None
) -> _CheckedFit:
    tracks = start.tracks if start.data else periods.tracks
    size = {
        "listeners": _simulated_listeners(periods),
        "tracks": tracks,
        "releases_per_day": REAL_RELEASE_RATE * tracks,
    }
    full = ReferenceRun(reference(), days=periods.early_days, seed=0, changes=size)
    fitted_on = [replace(full, seed=seed) for seed in FIT_SEEDS]
    early_checks = [replace(full, seed=seed) for seed in CHECK_SEEDS]
    late_checks = []
    if periods.late_days:
        all_days = periods.early_days + periods.late_days
        late_checks = [replace(check, since=periods.early_days, days=all_days) for check in early_checks]

    rough_days = min(periods.early_days, ROUGH_DAYS)
    rough_size = size | {"listeners": _rough_listeners(periods, rough_days)}
    rough = replace(full, days=rough_days, changes=rough_size)
    with pool(workers) as mapper:
        found = fit(start, targets, fitted_on, rough, mapper)
        (runs,) = measure_all(mapper, early_checks + late_checks, [found.world])
    return _CheckedFit(found, early_runs=runs[: len(early_checks)], late_runs=runs[len(early_checks) :])


def _rough_listeners(periods: Periods, days: int) -> int:
    """Return how many listeners make about `ROUGH_EVENTS` events in this many days."""
    events = len(periods.early) * days / periods.early_days
    share = min(ROUGH_EVENTS / events, 1)
    listeners = math.ceil(share * _simulated_listeners(periods))
    return max(listeners, FEWEST_SIMULATED)


def _statistics_table(checked: _CheckedFit, targets: Figures, late_targets: Figures) -> pd.DataFrame:
    columns = {
        "real": targets,
        "simulated": average(checked.early_runs),
        "later_real": late_targets,
        "later_simulated": average(checked.late_runs),
    }
    measured = [name for name in STATISTICS if name in targets]
    table = pd.DataFrame(columns, index=measured, dtype=float)
    table["held_out"] = table.index.isin(HELD_OUT)
    return table


def _parameter_table(checked: _CheckedFit, targets: Figures, periods: Periods) -> pd.DataFrame:
    ranges = checked.fit.ranges
    place = ranges.place(checked.fit.world)
    margin = margins(checked.fit, checked.early_runs, len(FIT_SEEDS))
    # The margins come from simulations, and a log of fewer listeners holds more chance than they do.
    margin *= math.sqrt(_simulated_listeners(periods) / periods.listeners)
    if not has_enough_listeners(periods):
        margin[:] = 1

    # One at the end of its range, or whose own statistic is still far off, wants what the model can't give.
    is_inside = (place > RANGE_END) & (place < 1 - RANGE_END)
    witnesses = [WITNESS[name] for name in ranges.names]
    simulated = average(checked.early_runs)
    misfit = weighted(simulated, witnesses) - weighted(targets, witnesses)
    is_matched = np.abs(misfit) < MATCHED

    columns = {
        "value": ranges.values(place),
        "low": ranges.values(np.clip(place - margin, 0, 1)),
        "high": ranges.values(np.clip(place + margin, 0, 1)),
    }
    return pd.DataFrame(columns).assign(identifiable=(margin <= IDENTIFIABLE) & is_inside & is_matched)
