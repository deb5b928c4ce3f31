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
    share = weight / np.bincount(group, weight)[group]
    space = SHELF_SPACE * np.bincount(group, minlength=groups)
    # Rounding at random gives a track with less than one place its fair chance.
    rounding = rng.random(len(order))[order]
    places = (space[group] * share + rounding).astype(int)
    ends = np.cumsum(np.bincount(group, places, groups))
    starts = np.concatenate([[0], ends]).astype(np.int64)
    return np.repeat(order, places).astype(np.int32), starts
