"""Whether each arm differs from the control, allowing for the number of arms."""

from collections.abc import Callable, Sequence

from simrec.analysis.intervals import ALPHA, Paired, paired_interval


def margin(pair: Paired, smallest_effect: float) -> float:
    """Return the smallest difference that matters, from the control's mean on the seeds that are compared."""
    return smallest_effect * abs(float(pair.baseline.mean()))


def verdicts(pairs: Sequence[Paired], smallest_effect: float) -> list[str]:
    """Say whether each arm is `different` from the control, `equivalent` to it or `inconclusive`.

    Both tests read the interval of the difference, and both are Holm-corrected across arms. A difference
    that is certain, and certainly smaller than the margin, counts as equivalent. Tied seeds pass neither.
    """

    def is_equivalent(pair: Paired, alpha: float) -> bool:
        # Two one-sided tests at level alpha are the ends of one interval at twice that.
        difference = paired_interval(pair, 2 * alpha)
        limit = margin(pair, smallest_effect)
        return -limit < difference.low and difference.high < limit

    def is_different(pair: Paired, alpha: float) -> bool:
        difference = paired_interval(pair, alpha)
        return difference.low > 0 or difference.high < 0

    found = ["inconclusive"] * len(pairs)
    for number in _passing_holm(pairs, is_different):
        found[number] = "different"
    for number in _passing_holm(pairs, is_equivalent):
        found[number] = "equivalent"
    return found


def _passing_holm(pairs: Sequence[Paired], passes: Callable[[Paired, float], bool]) -> set[int]:
    """Return the places of the pairs that pass a test by Holm's step-down method.

    The pairs that have not passed yet share `ALPHA` equally, until no more pass.
    """
    testable = {number for number, pair in enumerate(pairs) if len(pair.values) > 1 and not pair.is_tied}
    passed: set[int] = set()
    while waiting := testable - passed:
        alpha = ALPHA / (len(pairs) - len(passed))
        passing = {number for number in waiting if passes(pairs[number], alpha)}
        if not passing:
            break
        passed |= passing
    return passed
