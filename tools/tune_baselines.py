"""Search the weights of the repeat terms of `als` and `itemknn`: `python -m tools.tune_baselines`.

It is a coordinate search on true utility in the default world. Every weight starts at 0, is tried one step
up and one step down, and keeps the best of the three values. Both agents get the same number of trials.
"""

import argparse
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import simrec

AGENTS = ("als", "itemknn")
WEIGHTS = ("enjoyed", "recency", "plays", "skips")
FIRST_TUNING_SEED = 100  # no reported run uses these seeds

Weights = dict[str, float]


class Candidate(NamedTuple):
    """An agent with weights to try."""

    agent: str
    weights: Weights


def true_utilities(candidates: list[Candidate], study: dict[str, Any]) -> list[float]:
    """Run each candidate as an arm of one study, and return its mean true utility."""
    arms = {}
    for number, candidate in enumerate(candidates):
        arms[f"candidate {number}"] = {"agent": candidate.agent, "settings": {"repeats": candidate.weights}}
    with tempfile.TemporaryDirectory() as folder:
        result = simrec.run(study | {"arms": arms}, Path(folder, "run"), workers=1, report=False)
        if result.info["failures"]:
            raise simrec.SimrecError(f"a candidate failed: {result.info['failures']}")
        means = result.summary.query("metric == 'true_utility'").set_index("arm")["mean"]
    return [float(means[arm]) for arm in arms]


def tune(study: dict[str, Any], steps: list[float]) -> dict[str, Weights]:
    """Return each agent's best weights, after one pass over them for each step size. Prints every trial."""
    best_weights = {agent: dict.fromkeys(WEIGHTS, 0.0) for agent in AGENTS}
    best_utility = dict.fromkeys(AGENTS, float("-inf"))

    def keep_the_best(candidates: list[Candidate]) -> None:
        utilities = true_utilities(candidates, study)
        for (agent, weights), utility in zip(candidates, utilities, strict=True):
            print(f"{agent:8} {utility:8.3f}  {weights}", flush=True)
            if utility > best_utility[agent]:
                best_utility[agent] = utility
                best_weights[agent] = weights

    keep_the_best([Candidate(agent, weights) for agent, weights in best_weights.items()])
    for step in steps:
        for name in WEIGHTS:
            candidates = []
            for agent, weights in best_weights.items():
                for change in (step, -step):
                    value = round(weights[name] + change, 6)
                    candidates.append(Candidate(agent, weights | {name: value}))
            keep_the_best(candidates)
    return best_weights


def main() -> None:
    """Read the command line, run the search and print its result."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=float, nargs="+", default=[0.3, 0.15], help="one for each pass")
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--days", type=int, default=2)
    parser.add_argument("--listeners", type=int, help="if not the default world's")
    parser.add_argument("--tracks", type=int, help="if not the default world's")
    options = parser.parse_args()

    sizes = {"listeners": options.listeners, "tracks": options.tracks}
    study = {
        "days": options.days,
        "seeds": options.seeds,
        "first_seed": FIRST_TUNING_SEED,
        "world": {name: size for name, size in sizes.items() if size},
        # The weights act only in serving, and fitting is most of a trial's time.
        "service": {"train_every": "1d"},
    }
    best = tune(study, options.steps)
    trials = 1 + 2 * len(WEIGHTS) * len(options.steps)
    for agent, weights in best.items():
        print(f"Best of {trials} trials for {agent}: {weights}")


if __name__ == "__main__":
    main()
