"""What a listener does with a track: plays or skips it, likes or dislikes it."""

from typing import Any

from simrec.events import HALF_PLAYED
from simrec.kernels.compiled import Record, inlined
from simrec.world.luck import For, chance, uniform

EARLY = 0.1  # a skip before this fraction is a quick one
EARLY_SLOPE = 0.3  # fall in the log-odds that a skip is quick, per unit of utility
RESTLESS_STEP = 0.35  # weight of the last play in the running mean of skips


@inlined
def skip_log_odds(p: Record, me: Record, felt: float) -> float:
    return (
        p.skip_bias
        + me.skippy
        - p.skip_slope * felt
        + p.skip_momentum * (me.restless - 0.5)
        + p.organic_hunting * me.organic
    )


@inlined
def played_fraction(p: Record, me: Record, luck: Any, felt: float) -> float:
    """An inattentive listener lets anything play to its end."""
    skips = me.attentive and chance(luck, For.SKIP, skip_log_odds(p, me, felt))
    me.restless += RESTLESS_STEP * (skips - me.restless)
    if not skips:
        return 1.0
    where = uniform(luck, For.WHERE)
    if chance(luck, For.EARLY, p.early_skip_bias - EARLY_SLOPE * felt):
        return EARLY * (0.05 + 0.94 * where)
    return EARLY + (0.99 - EARLY) * where**p.late_skip_shape


@inlined
def likes(p: Record, me: Record, luck: Any, felt: float, played: float) -> bool:
    listened = me.attentive and played >= HALF_PLAYED
    return listened and chance(luck, For.LIKE, p.like_bias + me.vocal + p.rating_slope * felt)


@inlined
def dislikes(p: Record, me: Record, luck: Any, felt: float, played: float) -> bool:
    return played < HALF_PLAYED and chance(
        luck, For.DISLIKE, p.dislike_bias + me.vocal - p.rating_slope * felt
    )
