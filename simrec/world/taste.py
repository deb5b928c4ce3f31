"""How much a listener would enjoy a track now, and how enjoying it changes them."""

import math

import numpy as np

from simrec.events import Array
from simrec.kernels.compiled import Record, inlined
from simrec.kernels.processor import blend, inner
from simrec.world.luck import For, mix, normal
from simrec.world.memory import days_since, halved, remembered_plays
from simrec.world.state import INTERESTS, RECENT_ARTISTS, State

TEDIUM_SPAN = 4.0  # multiples of the peak's plays, past the peak, at which half of the tedium has set in
LOG2_E = math.log2(math.e)


@inlined
def similarity(me: Record, interest: int, style: Array) -> float:
    return np.float64(inner(me.interests[interest], style))


@inlined
def match(p: Record, me: Record, style: Array) -> float:
    """Fit between a style and the listener's interests, leaning toward the one that sets the mood."""
    best = in_mood = -1.0
    for interest in range(INTERESTS):
        fit = similarity(me, interest, style)
        best = max(best, fit)
        if interest == me.mood:
            in_mood = fit
    return p.mood_focus * in_mood + (1.0 - p.mood_focus) * best


@inlined
def exposure_effect(p: Record, me: Record, memory: Array, slot: int) -> float:
    """Novelty, then familiarity that peaks and turns to tedium, less satiation from the last play."""
    if slot < 0:
        return p.novelty * me.curiosity
    plays = remembered_plays(p, me, memory, slot)
    ripeness = plays * (1 / p.familiarity_peak)
    return (
        p.novelty * me.curiosity * max(1.0 - plays, 0.0)
        + p.familiarity * ripeness * halved((ripeness - 1.0) * LOG2_E)
        - p.tedium * (1.0 - 1.0 / (1.0 + (max(ripeness - 1.0, 0.0) / TEDIUM_SPAN) ** 2))
        - p.satiation * halved(days_since(me, memory, slot) * (24 / p.satiation_half_life))
    )


@inlined
def artist_fatigue(p: Record, me: Record, artist: int) -> float:
    repeats = 0
    for i in range(RECENT_ARTISTS):
        repeats += me.recent_artists[i] == artist
    return p.artist_fatigue * repeats


@inlined
def utility(p: Record, me: Record, world: State, track: int, slot: int) -> float:
    """How much better than silence the track would be. `slot` is where `recall` finds it."""
    it = world.tracks[track]
    return (
        p.taste_weight * match(p, me, it.style)
        + p.quality_weight * it.quality
        + p.fame_weight * me.mainstream * it.fame
        + p.quirk_weight * normal(mix(mix(~p.seed, me.key), track), For.QUIRK)
        + p.fresh_appeal * it.freshness
        + exposure_effect(p, me, world.memory, slot)
        - artist_fatigue(p, me, it.artist)
        - p.silence
    )


@inlined
def drift(p: Record, me: Record, style: Array, enjoyed: float) -> None:
    """Move the interest nearest to a style toward it."""
    if enjoyed <= 0.0 or p.drift == 0.0:
        return
    nearest, best = 0, -math.inf
    for interest in range(INTERESTS):
        fit = similarity(me, interest, style)
        if fit > best:
            nearest, best = interest, fit
    step = min(p.drift * enjoyed, 1.0)
    shrink = 1.0 / math.sqrt(np.float32(1.0 - 2.0 * step * (1.0 - step) * (1.0 - best)))
    blend(me.interests[nearest], (1.0 - step) * shrink, style, step * shrink)
