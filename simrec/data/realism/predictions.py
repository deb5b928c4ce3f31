"""Published results that no fit may see, which test whether a fitted world predicts."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from simrec.analysis.intervals import interval
from simrec.data.realism.predictions_offline import BASELINES, benchmark
from simrec.data.realism.predictions_ratings import YAHOO_CHOSEN, YAHOO_RANDOM, chosen_rated_highly
from simrec.data.realism.reference_runs import Mapper
from simrec.events import DAY, Events, join
from simrec.plugins.metric_names import ZERO_TO_ONE, ValueRange
from simrec.scenario.model import Scenario
from simrec.service.loop import simulate
from simrec.study.workers import leaving_no_garbage
from simrec.world.building import build_world

DAYS = 28
NDCG = "offline NDCG@10"
ORDER = "offline order"
RATINGS = "rated 4 or 5"
PAIRS = "pairs of baselines in Yambda's order"
CHOSEN = "chosen tracks"
GAP = "chosen minus random tracks"

Key = tuple[str, str]  # a test and one of its items

REAL: dict[Key, float] = {(NDCG, name): baseline.ndcg for name, baseline in BASELINES.items()} | {
    (ORDER, PAIRS): 1.0,
    (RATINGS, CHOSEN): YAHOO_CHOSEN,
    (RATINGS, GAP): YAHOO_CHOSEN - YAHOO_RANDOM,
}


@dataclass(frozen=True)
class Predictions:
    """What a world predicts, beside what was found.

    `table` has the columns `test, item, simulated, low, high, real, seeds`, with 95% intervals across the
    seeds that gave a value. A world in which a test can't be made has NaN for it.
    """

    table: pd.DataFrame

    def lines(self) -> list[str]:
        """Return the table and its conclusion, for the terminal."""
        lines = [f"{'Predictions that no fit has seen':52} {'simulated':>9} {'real':>9}  95% interval"]
        lines += [_line(row) for row in self.table.itertuples()]
        return [
            *lines,
            "",
            self._order(),
            "SASRec is left out, since it is slow to train.",
            f"A rating of 4 or 5 is a utility that {YAHOO_RANDOM:.1%} of random tracks reach, as at Yahoo.",
        ]

    def _order(self) -> str:
        scores = self.table[self.table["test"] == NDCG].set_index("item")
        if scores["simulated"].isna().any():
            return "The log has too few plays to order the offline baselines."
        real = scores["real"].sort_values(ascending=False).index
        if pairs_in_order(scores["simulated"].to_dict()) == 1:
            return f"The baselines come in Yambda's order, best first: {', '.join(real)}."
        simulated = scores["simulated"].sort_values(ascending=False).index
        return (
            f"The baselines do not come in Yambda's order. Best first: {', '.join(simulated)}. "
            f"On Yambda: {', '.join(real)}."
        )


def _line(row: Any) -> str:
    label = f"{row.test}: {row.item}"
    simulated = "none" if math.isnan(row.simulated) else f"{row.simulated:.3f}"
    spread = "" if math.isnan(row.low) else f"  {row.low:.3f} to {row.high:.3f}"
    return f"{label:52} {simulated:>9} {row.real:9.3f}{spread}"


def pairs_in_order(ndcg: dict[str, float]) -> float:
    """Return the share of the pairs of baselines that are in Yambda's order. A tie counts half."""
    agreements = []
    for one, other in combinations(BASELINES, 2):
        real_gap = BASELINES[one].ndcg - BASELINES[other].ndcg
        agreements.append(np.sign(ndcg[one] - ndcg[other]) * np.sign(real_gap))
    return float(np.mean(agreements) + 1) / 2


@leaving_no_garbage()
def _predict(scenario: Scenario, seed: int) -> dict[Key, float]:
    world = build_world(scenario.world, seed, first_day=0, last_day=DAYS)
    days: list[Events] = []
    with threadpool_limits(1):
        simulate(scenario, world, DAYS, lambda day: days.append(day.events.copy()))
        events = join(days)
        ndcg = benchmark(events, DAYS * DAY, world.catalogue, world.capacity, seed)
        chosen = chosen_rated_highly(events, world)
    found = {(NDCG, name): value for name, value in ndcg.items()}
    found[ORDER, PAIRS] = pairs_in_order(ndcg)
    found[RATINGS, CHOSEN] = chosen
    found[RATINGS, GAP] = chosen - YAHOO_RANDOM
    return found


def predictions(scenario: Scenario, seeds: Iterable[int], mapper: Mapper = map) -> Predictions:
    """Run a scenario's world under its incumbent, once for each seed, and make every test on the log."""
    runs = list(mapper(partial(_predict, scenario), seeds))
    rows = []
    for (test, item), real in REAL.items():
        values = np.array([run[test, item] for run in runs])
        values = values[~np.isnan(values)]
        limits = ValueRange(-YAHOO_RANDOM, 1 - YAHOO_RANDOM) if item == GAP else ZERO_TO_ONE
        rows.append((test, item, *interval(values, limits), real, len(values)))
    columns = ["test", "item", "simulated", "low", "high", "real", "seeds"]
    return Predictions(pd.DataFrame(rows, columns=columns))
