"""Background listening: whether the listener is paying attention."""

from typing import Any

from simrec.events import DAY, HOUR
from simrec.kernels.compiled import Record, inlined
from simrec.world.luck import For, chance, logit, strikes, uniform

IRRITATION_KEPT = 0.7  # from one play to the next


@inlined
def draw_attention(p: Record, me: Record, luck: Any) -> None:
    at_work = 9.0 <= (me.clock % DAY) / HOUR < 17.0
    inattentive = (
        logit(p.background_share)
        + me.absent
        + p.speaker_background * me.surface
        + p.work_background * at_work
        - p.organic_focus * me.organic
    )
    me.attentive = not chance(luck, For.ATTENTION, inattentive)
    me.irritation = 0.0


@inlined
def update_attention(p: Record, me: Record, luck: Any, felt: float) -> None:
    """Attention persists, but now and then turns over, and a run of poor tracks can wake the listener."""
    if uniform(luck, For.TURNOVER) < p.attention_turnover:
        draw_attention(p, me, luck)
    elif not me.attentive:
        me.irritation = IRRITATION_KEPT * me.irritation + max(-felt, 0.0)
        me.attentive = strikes(luck, For.WAKE, p.wake_rate * me.irritation)
