"""How often the 95% intervals hold the true mean, beside plain t intervals, on values of known mean."""

import numpy as np
from scipy import stats

from simrec.analysis.intervals import Paired, interval, paired_interval
from simrec.plugins.metric_names import ZERO_TO_ONE

STUDIES = 4000
SEEDS = (2, 3, 5, 10, 20)
SHARES = {
    "Near 30%, symmetric": stats.beta(60, 140),
    "Near 2%, mildly skewed": stats.beta(4, 196),
    "Near 2%, strongly skewed": stats.beta(0.5, 24.5),
    "Near 98%, strongly skewed": stats.beta(24.5, 0.5),
    "Of 20 releases, each found 2% of the time": stats.rv_discrete(
        values=(np.arange(21) / 20, stats.binom(20, 0.02).pmf(np.arange(21)))
    ),
    "All or nothing, 10% of the time": stats.bernoulli(0.1),
}


def coverage(found: list, samples: np.ndarray, truth: float) -> str:
    """Return the percentage of `found` that hold the truth, and that of t intervals of the `samples`."""
    ours = np.mean([it.low <= truth <= it.high for it in found])
    half_width = stats.t.ppf(0.975, samples.shape[1] - 1) * stats.sem(samples, axis=1)
    plain = np.mean(abs(samples.mean(axis=1) - truth) <= half_width)
    return f"{100 * ours:.0f} ({100 * plain:.0f})"


def level_coverage(share, seeds: int, rng: np.random.Generator) -> str:
    samples = share.ppf(rng.random((STUDIES, seeds)))
    found = [interval(sample, ZERO_TO_ONE) for sample in samples]
    return coverage(found, samples, share.mean())


def difference_coverage(share, baseline, seeds: int, rng: np.random.Generator) -> str:
    values = share.ppf(rng.random((STUDIES, seeds)))
    baselines = baseline.ppf(rng.random((STUDIES, seeds)))
    found = [paired_interval(Paired(*sides, ZERO_TO_ONE)) for sides in zip(values, baselines, strict=True)]
    return coverage(found, values - baselines, share.mean() - baseline.mean())


def main() -> None:
    rng = np.random.default_rng(0)
    print("| A share that is |", " | ".join(f"{seeds} seeds" for seeds in SEEDS), "|")
    for name, share in SHARES.items():
        cells = [level_coverage(share, seeds, rng) for seeds in SEEDS]
        print("|", name, "|", " | ".join(cells), "|")
    skewed = SHARES["Near 2%, strongly skewed"]
    baselines = {"another like it": skewed, "a steady 1%": stats.beta(400, 39_600)}
    for name, baseline in baselines.items():
        cells = [difference_coverage(skewed, baseline, seeds, rng) for seeds in SEEDS]
        print("| Strongly skewed, minus", name, "|", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
