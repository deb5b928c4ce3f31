"""Shelves: lists from which the kernel draws a track by weight, within a group, in one look-up."""

import numpy as np

from simrec.events import Array

SHELF_SPACE = 4  # places on the shelves per track


def fill_shelves(group: Array, groups: int, weight: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Return tracks by `group`, each repeated in proportion to its `weight`, and where each group starts.

    `group` and `weight` are [tracks]. The starts are [groups + 1].
    """
    order = np.argsort(group.astype(np.min_scalar_type(groups)), kind="stable")
    group = group[order]
    weight = weight[order]
    sizes = np.bincount(group, minlength=groups)
    share = weight / np.repeat(np.bincount(group, weight, groups), sizes)
    space = np.repeat(SHELF_SPACE * sizes, sizes)
    # Rounding at random gives a track with less than one place its fair chance.
    rounding = rng.random(len(order))[order]
    places = (space * share + rounding).astype(int)
    places_before = np.cumulative_sum(places, include_initial=True)
    starts = places_before[np.cumulative_sum(sizes, include_initial=True)]
    return np.repeat(order.astype(np.int32), places), starts
