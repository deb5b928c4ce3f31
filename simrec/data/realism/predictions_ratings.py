"""How much more listeners like the tracks that they chose than tracks drawn at random, as in Yahoo! R3.

No scale leads from utility to stars. So "rated 4 or 5" is a utility above the one threshold that as many
random tracks pass as did at Yahoo, and the share of chosen tracks above it is the prediction.
"""

import math

import numpy as np

from simrec.events import Array, Events
from simrec.world.base import BaseWorld

# Shares of Yahoo! R3's ratings that are 4 or 5 out of 5.
YAHOO_RANDOM = 0.088
YAHOO_CHOSEN = 0.401
RATERS = 200
MAX_PAIRS = 20_000_000  # of a rater and a track, which bounds the memory in a large catalogue


def share_rated_highly(utility: Array, is_chosen: Array) -> float:
    """Return the share of chosen pairs above the threshold. Both arguments are [raters, tracks]."""
    threshold = np.quantile(utility, 1 - YAHOO_RANDOM)
    return float((utility[is_chosen] > threshold).mean())


def chosen_rated_highly(events: Events, world: BaseWorld) -> float:
    """Return the share of chosen tracks that listeners would now rate 4 or 5, or NaN if that can't be known.

    A listener has chosen the tracks that they played organically, and rates each once. Chosen and random
    ratings at Yahoo are of the same songs, so random tracks are drawn from those that anybody chose.
    """
    picks = events[events["organic"]]
    pickers = np.unique(picks["listener"])
    count = min(RATERS, max(MAX_PAIRS // len(world.catalogue), 1))
    raters = pickers[~world.gone[pickers]][:count]
    if not world.has_utility or not len(raters):
        return math.nan
    songs = np.unique(picks["track"])
    own = picks[np.isin(picks["listener"], raters)]
    is_chosen = np.zeros((len(raters), len(songs)), bool)
    is_chosen[raters.searchsorted(own["listener"]), songs.searchsorted(own["track"])] = True
    return share_rated_highly(world.utility(raters)[:, songs], is_chosen)
