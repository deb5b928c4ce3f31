"""What a listener does with a track: plays or skips it, likes or dislikes it."""

from simrec.events import HALF_PLAYED
from simrec.kernels.compiled import Record, inlined
from simrec.world.random_numbers import Key, Purpose, chance, uniform

EARLY = 0.1  # a skip before this fraction is a quick one
EARLY_SLOPE = 0.3  # fall in the log-odds that a skip is quick, per unit of utility
HALFWAY_POSITION = 5  # in a queue, from 0, at which half of `position_skip` applies


@inlined
def skip_log_odds(params: Record, listener: Record, utility: float, position: int) -> float:
    """Return the log-odds that an attentive listener skips a track. `position` is -1 for their own pick."""
    log_odds = params.skip_bias + listener.skip_offset
    log_odds -= params.skip_slope * utility
    log_odds += params.skip_momentum * (listener.recent_skips - 0.5)
    log_odds += params.organic_hunting * listener.organic
    if position > 0:
        log_odds += params.position_skip * position / (position + HALFWAY_POSITION)
    return log_odds


@inlined
def played_fraction(params: Record, listener: Record, key: Key, utility: float, log_odds: float) -> float:
    """Return how much of the track is played, given the log-odds of a skip."""
    # An inattentive listener lets anything play to its end.
    skips = listener.attentive and chance(key, Purpose.SKIP, log_odds)
    listener.recent_skips += params.skip_memory_step * (skips - listener.recent_skips)
    if not skips:
        return 1.0
    point = uniform(key, Purpose.SKIP_POINT)
    early_log_odds = params.early_skip_bias + listener.early_skip_offset - EARLY_SLOPE * utility
    if chance(key, Purpose.EARLY_SKIP, early_log_odds):
        return EARLY * (0.05 + 0.94 * point)
    return EARLY + (0.99 - EARLY) * point**params.late_skip_shape


@inlined
def likes(params: Record, listener: Record, key: Key, utility: float, played: float) -> bool:
    """Return whether the listener presses like."""
    if not listener.attentive or played < HALF_PLAYED:
        return False
    log_odds = params.like_bias + listener.rating_offset + params.rating_slope * utility
    return chance(key, Purpose.LIKE, log_odds)


@inlined
def dislikes(params: Record, listener: Record, key: Key, utility: float, played: float) -> bool:
    """Return whether the listener presses dislike."""
    if played >= HALF_PLAYED:
        return False
    log_odds = params.dislike_bias + listener.rating_offset - params.rating_slope * utility
    return chance(key, Purpose.DISLIKE, log_odds)
