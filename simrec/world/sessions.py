"""When listeners come, how long they stay and whether they come back."""

import math
from typing import Any

import numpy as np

from simrec.events import DAY, HOUR, MINUTE, Array
from simrec.kernels.compiled import Record, inlined
from simrec.world.attention import draw_attention
from simrec.world.config import WorldConfig
from simrec.world.luck import For, chance, normal, strikes, uniform
from simrec.world.organic import wants_to_pick
from simrec.world.reactions import EARLY
from simrec.world.state import AWAY, GONE, INTERESTS, LISTENING, RECENT_ARTISTS, Scene
from simrec.world.taste import similarity

WEEK = 168  # hours; time 0 is midnight at the start of a Monday
SHORTEST_GAP = 31 * MINUTE  # so that the usual 30-minute rule finds the same sessions in the log
PEAK_HOUR = 16.0
ENJOYMENT_STEP = 0.2  # weight of the last play in how the session feels
SATISFACTION_STEP = 0.02  # and in how the service feels
LOVED = 1.5  # utility above which an unheard track is a discovery


def weekly_rhythm(config: WorldConfig) -> Array:
    """Cumulative rate of session starts over the hours of a week, scaled to average one an hour."""
    hours = np.arange(WEEK) + 0.5
    awake = (1 + np.cos(2 * np.pi * (hours - PEAK_HOUR) / 24)) / 2
    rate = (1 + (config.daily_rhythm - 1) * awake) * (1 + config.weekend_lift * np.isin(hours // 24, (4, 5)))
    return np.concatenate([[0.0], np.cumsum(rate)]) * WEEK / rate.sum()


@inlined
def _weeks_and_hours(hours: float) -> tuple[float, float]:
    weeks = np.floor(hours / WEEK)
    return weeks, max(hours - weeks * WEEK, 0.0)


@inlined
def _after(rhythm: Array, time: float, hours: float) -> float:
    """The time `hours` later, on a clock that runs fast when people listen and slowly at night."""
    weeks, hour = _weeks_and_hours(time / HOUR)
    whole = min(int(hour), WEEK - 1)
    warped = rhythm[whole] + (hour - whole) * (rhythm[whole + 1] - rhythm[whole])
    more_weeks, warped = _weeks_and_hours(warped + hours)
    whole = 0
    for jump in (128, 64, 32, 16, 8, 4, 2, 1):
        whole += jump * (rhythm[min(whole + jump, WEEK)] <= warped)
    whole = min(whole, WEEK - 1)
    hour = whole + (warped - rhythm[whole]) / (rhythm[whole + 1] - rhythm[whole])
    return ((weeks + more_weeks) * WEEK + hour) * HOUR


@inlined
def next_visit(p: Record, me: Record, rhythm: Array, luck: Any) -> float:
    eagerness = math.exp(p.return_satisfaction * me.satisfaction + p.return_discovery * me.discovered)
    hours = p.gap_hours * math.exp(p.gap_spread * normal(luck, For.GAP)) / math.sqrt(me.activity)
    if uniform(luck, For.BREAK) * me.activity < p.break_chance:
        hours -= 24.0 * p.break_days * math.log(uniform(luck, For.BREAK_LENGTH))
    return _after(rhythm, me.clock + SHORTEST_GAP, hours / eagerness)


@inlined
def _draw_mood(me: Record, genre_styles: Array, luck: Any) -> None:
    draw, me.mood = uniform(luck, For.MOOD), 0
    while me.mood < INTERESTS - 1 and me.mood_odds[me.mood] < draw:
        me.mood += 1
    best = -math.inf
    for genre in range(len(genre_styles)):
        fit = similarity(me, me.mood, genre_styles[genre])
        if fit > best:
            me.mood_genre, best = genre, fit


@inlined
def begin_session(p: Record, me: Record, scene: Scene, luck: Any) -> None:
    me.status = LISTENING
    _draw_mood(me, scene.genre_styles, luck)
    me.surface = uniform(luck, For.SURFACE) < me.speaker
    me.organic = wants_to_pick(p, me, luck)
    draw_attention(p, me, luck)
    me.hurry = p.stop_spread * normal(luck, For.HURRY)
    me.restless, me.enjoyment, me.discovered = 0.5, me.satisfaction, False
    for i in range(RECENT_ARTISTS):
        me.recent_artists[i] = -1


@inlined
def take_in(me: Record, felt: float, unheard: bool) -> None:
    """Every play counts toward satisfaction, whether or not the listener was paying attention."""
    me.enjoyment += ENJOYMENT_STEP * (felt - me.enjoyment)
    me.satisfaction += SATISFACTION_STEP * (felt - me.satisfaction)
    me.discovered |= unheard and felt > LOVED


@inlined
def stops(p: Record, me: Record, luck: Any, played: float, unheard: bool) -> bool:
    """Someone who has just skipped quickly is present and hunting, so the least likely to stop."""
    log_odds = (
        p.stop_bias
        + me.hurry
        - p.stop_hunting * (played < EARLY)
        + p.stop_midway * (EARLY <= played < 1.0)
        - p.stop_satisfaction * me.enjoyment
        - p.stop_familiarity * (not unheard)
    )
    return chance(luck, For.STOP, log_odds)


@inlined
def end_session(p: Record, me: Record, rhythm: Array, luck: Any) -> None:
    back = next_visit(p, me, rhythm, luck)
    churn_rate = p.churn_per_day * math.exp(-p.churn_satisfaction * me.satisfaction)
    leaves = strikes(luck, For.CHURN, churn_rate * (back - me.clock) / DAY)
    me.status, me.clock = (GONE, math.inf) if leaves else (AWAY, back)
    me.session += 1
    me.plays = me.queue_at = me.queue_length = 0
