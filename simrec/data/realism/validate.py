"""`simrec validate`: a world under the reference policy, beside the published figures."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from simrec.analysis.statistics import interval
from simrec.data.realism.comparison_runs import as_it_is, at_scale
from simrec.data.realism.reference_runs import gather, measure_all, pool, reference
from simrec.data.realism.targets import HELD_OUT, PUBLISHED, REFERENCE_POLICY, STATISTICS, TOLERANCE
from simrec.scenario.reading import ScenarioSource, dump_scenario, read_scenario
from simrec.storage.files import claim, whole_file

SEEDS = 5


@dataclass(frozen=True)
class Validation:
    folder: Path
    table: pd.DataFrame  # as in realism.csv

    def tally(self) -> str:
        within, held_out = self.table["within"], self.table["held_out"]
        return (
            f"{within.sum()} of {len(within)} published figures are matched within {TOLERANCE:.0%}, "
            f"and {within[held_out].sum()} of the {held_out.sum()} that were held out from fitting."
        )

    def lines(self) -> list[str]:
        rows = [
            f"{row.meaning:52} {row.simulated:9.3g} {row.real:9.3g} {row.error:+z7.0%}"
            f"{'  miss' * (not row.within)}{'  (held out)' * row.held_out}"
            for row in self.table.itertuples()
        ]
        head = f"{'':52} {'simulated':>9} {'real':>9} {'error':>7}"
        return [head, *rows, "", self.tally(), f"Plots: {self.folder / 'realism.html'}"]


def validate(
    scenario: ScenarioSource | None = None, out: str | Path | None = None, workers: int | None = None
) -> Validation:
    """Write `realism.csv` and `realism.html` for a scenario's world, by default the default one."""
    from simrec.data.realism.page import write_page

    study = reference(read_scenario(scenario).world if scenario else None)
    folder = claim(None if out is None else Path(out), "realism", "scenario.yaml", dump_scenario(study))
    trials = [*at_scale(study, range(SEEDS)), *as_it_is(study, range(SEEDS))]
    with pool(workers) as mapper:
        values = gather(measure_all(mapper, trials, [study.world])[0])
    rows = []
    for name, real in PUBLISHED.items():
        it, (mean, low, high) = STATISTICS[name], interval(np.array(values.get(name, [])))
        error, trial = mean / real - 1, next(trial for trial in trials if name in trial.keep)
        rows.append(
            {"statistic": name, "simulated": mean, "real": real, "within": abs(error) <= TOLERANCE}
            | {"low": low, "high": high, "error": error, "held_out": name in HELD_OUT}
            | {"meaning": it.meaning, "source": it.source, "measured_on": trial.describe()}
        )
    result = Validation(folder, pd.DataFrame(rows))
    with whole_file(folder / "realism.csv") as path:
        result.table.to_csv(path, index=False, float_format="%.4g")
    write_page(folder, result.table, result.tally(), REFERENCE_POLICY["agent"], SEEDS)
    return result
