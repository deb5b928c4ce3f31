"""The world's random numbers.

A random number is a hash of (seed, listener, session, play, purpose), not the next value of a stream.
So two copies of a world share their luck after they diverge, and batch order changes nothing.
"""

import math
from enum import IntEnum
from typing import Any

import numpy as np

from simrec.kernels.compiled import inlined

FIRST_BITS = 8
STEPS = 1 << FIRST_BITS
with np.errstate(divide="ignore"):
    LOG_ODDS = np.log(np.arange(STEPS + 1) / np.arange(STEPS, -1, -1))  # of 0, 1 / STEPS and so on


class For(IntEnum):
    """What a random number is for."""

    QUIRK, MOOD, SURFACE, HURRY, ORGANIC, SWITCH, ATTENTION, TURNOVER, WAKE, SKIP, EARLY, WHERE = range(12)
    LIKE, DISLIKE, STOP, GAP, BREAK, BREAK_LENGTH, CHURN, PICK, ITEM, OWNER = range(12, 22)
    LIBRARY, CHART, FOLLOW, FRIEND = range(22, 26)


@inlined
def mix(key: Any, value: Any) -> Any:
    """Fold a whole number into a 64-bit key, with the SplitMix64 finaliser."""
    x = np.uint64(key) + (np.uint64(value) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


@inlined
def uniform(key: Any, purpose: For) -> float:
    """A number strictly between 0 and 1."""
    return (float(mix(key, purpose.value) >> np.uint64(12)) + 0.5) / 2.0**52


@inlined
def below(key: Any, purpose: For, count: int) -> int:
    return int(uniform(key, purpose) * count)


@inlined
def normal(key: Any, purpose: For) -> float:
    """Nearly standard normal: the sum of four 16-bit uniforms, which stays within 3.5 of zero."""
    bits, total = mix(key, purpose.value), 0
    for part in range(4):
        total += int((bits >> np.uint64(16 * part)) & np.uint64(0xFFFF))
    return (total * (1 / 65535) - 2.0) * math.sqrt(3.0)


@inlined
def chance(key: Any, purpose: For, log_odds: float) -> bool:
    """The draw's first bits nearly always settle it, which spares an exponential."""
    step = mix(key, purpose.value) >> np.uint64(64 - FIRST_BITS)
    above = log_odds > LOG_ODDS[step + np.uint64(1)]
    if above == (log_odds > LOG_ODDS[step]):
        return above
    return uniform(key, purpose) * (1.0 + math.exp(-log_odds)) < 1.0


@inlined
def strikes(key: Any, purpose: For, hazard: float) -> bool:
    """True with a chance of 1 - exp(-hazard). The first test spares most exponentials."""
    draw = uniform(key, purpose)
    return draw > 1.0 - hazard and draw > math.exp(-hazard)


@inlined
def logit(share: float) -> float:
    return np.log(share) - np.log(1.0 - share)
