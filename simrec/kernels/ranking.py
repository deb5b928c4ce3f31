"""The repeat filter and the choice of the best tracks, shared by every agent through `Requests`."""

from typing import Any

import numpy as np

from simrec.errors import AgentError
from simrec.events import Array
from simrec.kernels.compiled import entry, inlined

LOWEST = np.finfo(np.float32).min
NOTHING = np.iinfo(np.int64).max  # a sort key that comes last, and whose column reads -1
FEWEST_GROUPS = 32  # into which `_floor` divides a row


@entry(allocates=True)
def allowed(candidates: Array, recent: Array, tracks: int) -> Array:
    """Return which `candidates` [batch, n] may be served, as booleans of the same shape.

    One may if its id is below `tracks`, and it is neither in `recent` [batch, m] nor earlier in its row.
    """
    result = np.zeros(candidates.shape, np.bool_)
    # Holds the mark of the last row that used each track. Zeroed pages cost nothing until touched.
    used = np.zeros(tracks + 1, np.int32)
    for row in range(len(candidates)):
        mark = row + 1
        for track in recent[row]:
            used[min(max(track, -1), tracks)] = mark  # any id that is no track lands on the spare place
        for place, track in enumerate(candidates[row]):
            if 0 <= track < tracks and used[track] != mark:
                result[row, place] = True
                used[track] = mark
    return result


@inlined(allocates=True)
def _floor(scores: Array, count: int) -> np.float32:
    """Return a score that `count` of `scores` reach, and seldom many more.

    The scores are dealt into groups, and the floor is the `count`th highest of the groups' tops.
    """
    groups = max(2 * count, FEWEST_GROUPS)
    if len(scores) < 2 * groups:
        return LOWEST
    tops = scores[:groups].copy()
    for start in range(groups, len(scores), groups):
        stretch = scores[start : start + groups]
        for group in range(len(stretch)):
            score = stretch[group]
            top = tops[group]
            tops[group] = score if score > top else top
    rank = groups - count
    return max(np.partition(tops, rank)[rank], LOWEST)


@inlined
def _sort_key(score: np.float32, column: int) -> int:
    """Return an int64 that sorts by falling score and then by column, which is its lower half."""
    # The bits of a float that is not negative, read as an integer, rise with it.
    magnitude = np.float32(abs(score)).view(np.int32)
    order: Any = magnitude if score < 0 else -magnitude
    return order << 32 | column


@entry(allocates=True)
def _contenders(scores: Array, count: int) -> Array:
    """Return sort keys [batch, at least count] for all columns that might be among their row's best."""
    batch, columns = scores.shape
    keys = np.empty((batch, max(columns, count)), np.int64)
    sizes = np.zeros(batch, np.int64)
    width = count
    for row in range(batch):
        line = scores[row]
        floor = _floor(line, count)
        size = 0
        tied = 0
        for column in range(len(line)):
            score = line[column]
            if score >= floor and (score > floor or tied < count):
                keys[row, size] = _sort_key(score, column)
                size += 1
                tied += score == floor
        sizes[row] = size
        width = max(width, size)
    for row in range(batch):
        keys[row, sizes[row] : width] = NOTHING
    return keys[:, :width]


def _highest(scores: Array, count: int) -> Array:
    """Return the columns [batch, count] of the highest scores above -inf, padded with -1."""
    keys = np.sort(_contenders(scores, count))[:, :count]
    lower_halves = keys.astype(np.int32)
    return lower_halves.astype(np.int64)


def _check_scores(scores: Array, expected: tuple[int, ...]) -> None:
    if scores.shape != expected:
        raise AgentError(f"its scores have shape {scores.shape}, where {expected} was expected")
    if np.isnan(scores).any():
        raise AgentError("its scores include NaN")


def best(
    scores: Array,
    candidates: Array | None,
    recent: Array,
    tracks: int,
    count: int,
    withheld: Array | None = None,
) -> Array:
    """Return the ids [batch, count] of the tracks that score highest, best first and padded with -1.

    `scores` [batch, n] are for `candidates`, which is [batch, n] or [n], or for all `tracks` if that is None.
    Ties go to the earlier column. A track is left out if it scores -inf, is in `recent` [batch, m], is
    marked in `withheld` [tracks], or has come earlier in its row.
    """
    scores = np.array(scores, np.float32, order="C")
    batch = len(recent)
    if candidates is None:
        _check_scores(scores, expected=(batch, tracks))
        if withheld is not None:
            np.copyto(scores, -np.inf, where=withheld)
        rows, places = np.nonzero(recent >= 0)
        scores[rows, recent[rows, places]] = -np.inf
        return _highest(scores, count)

    if np.ndim(candidates) == 1:
        candidates = np.tile(candidates, (batch, 1))
    _check_scores(scores, expected=candidates.shape)
    if withheld is not None:
        np.copyto(scores, -np.inf, where=withheld.take(candidates, mode="clip"))
    scores[~allowed(candidates.astype(np.int64), recent, tracks)] = -np.inf
    # A column of -1 picks this padding.
    padding = np.full((len(candidates), 1), -1)
    return np.take_along_axis(np.hstack([candidates, padding]), _highest(scores, count), axis=1)
