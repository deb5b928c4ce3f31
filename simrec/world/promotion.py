"""Promotion: artists who bid for recommended plays, each within a weekly budget. It is off by default.

A play is charged if it was recommended and at least half played. Bids change only at midnight, so on the day
that a budget runs out the artist pays what is left of it, spread evenly over that day's plays.
"""

import numpy as np

from simrec.events import HALF_PLAYED, Array, Events
from simrec.streams import Stream, generator
from simrec.world.config import WorldConfig

BID_SPREAD = 0.5  # standard deviation of the log of bids across artists
BUDGET_SPREAD = 1.0  # and of budgets
WEEK = 7  # days; budgets are renewed as each Monday begins


def draw_campaigns(config: WorldConfig, seed: int, first_id: int, artists: Array) -> None:
    """Give some of these new artists, whose ids count from `first_id`, a bid and a budget."""
    rng = generator(seed, Stream.PROMOTION, first_id)
    promotes = rng.random(len(artists)) < config.promoting_share
    artists["bid"] = promotes * config.promotion_bid * rng.lognormal(0, BID_SPREAD, len(artists))
    artists["budget"] = promotes * config.promotion_budget * rng.lognormal(0, BUDGET_SPREAD, len(artists))
    artists["budget_left"] = artists["budget"]


def current_bids(artists: Array) -> Array:
    """Return each artist's bid, which is 0 once their budget is spent."""
    return np.where(artists["budget_left"] > 0, artists["bid"], 0)


def _is_charged(events: Events) -> Array:
    return ~events["organic"] & (events["played"] >= HALF_PLAYED)


def count_charged_plays(artists: Array, tracks: Array, events: Events) -> None:
    """Add the events to their artists' charged plays of the day."""
    charged = events["track"][_is_charged(events)]
    np.add.at(artists["charged_plays"], tracks["artist"][charged], 1)


def _owed(artists: Array) -> Array:
    return np.minimum(artists["charged_plays"] * artists["bid"].astype(float), artists["budget_left"])


def revenue(artists: Array, tracks: Array, events: Events) -> Array:
    """Return what each event of the day that is ending has earned."""
    price = _owed(artists) / np.maximum(artists["charged_plays"], 1)
    return price[tracks["artist"][events["track"]]] * _is_charged(events)


def settle(artists: Array, day: int) -> None:
    """As `day` begins, take the last one's charges out of the budgets, or renew them."""
    artists["budget_left"] -= _owed(artists)
    artists["charged_plays"] = 0
    if day % WEEK == 0:
        artists["budget_left"] = artists["budget"]
