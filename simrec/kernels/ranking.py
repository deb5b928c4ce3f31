"""The repeat filter and the choice of the best tracks, shared by every agent through `Requests`."""

import numpy as np

from simrec.errors import AgentError
from simrec.events import Array
from simrec.kernels.compiled import entry, inlined

LOWEST = np.finfo(np.float32).min
NOTHING = np.iinfo(np.int64).max  # a key that sorts last, and whose lower half reads -1


@entry(allocates=True)
def allowed(candidates: Array, recent: Array, tracks: int) -> Array:
    result = np.zeros(candidates.shape, np.bool_)
    # Holds the number of the last row that used each track. Zeroed pages cost nothing until touched.
    used = np.zeros(tracks + 1, np.int32)
    for row in range(len(candidates)):
        for track in recent[row]:
            used[track] = row + 1
        for place, track in enumerate(candidates[row]):
            if 0 <= track < tracks and used[track] != row + 1:
                result[row, place], used[track] = True, row + 1
    return result


@inlined(allocates=True)
def _floor(scores: Array, count: int) -> np.float32:
    """A score that `count` of them reach, and seldom many more. It is one of the tops of some groups."""
    groups = max(2 * count, 32)
    if len(scores) < 2 * groups:
        return LOWEST
    tops = scores[:groups].copy()
    for start in range(groups, len(scores), groups):
        stretch = scores[start : start + groups]
        for group in range(len(stretch)):
            tops[group] = stretch[group] if stretch[group] > tops[group] else tops[group]
    return max(np.partition(tops, groups - count)[groups - count], LOWEST)


@entry(allocates=True)
def _contenders(scores: Array, count: int) -> Array:
    """Keys that sort by falling score and then by column, for all that might be among a row's best."""
    keys, sizes = (
        np.empty((len(scores), max(scores.shape[1], count)), np.int64),
        np.zeros(len(scores), np.int64),
    )
    for row in range(len(scores)):
        line, floor, size, tied = scores[row], _floor(scores[row], count), 0, 0
        for column in range(len(line)):
            if line[column] >= floor and (line[column] > floor or tied < count):
                bits = np.float32(abs(line[column])).view(np.int32)
                keys[row, size] = (bits if line[column] < 0 else -bits) << 32 | column
                size, tied = size + 1, tied + (line[column] == floor)
        sizes[row] = size
    width = max(sizes.max() if len(sizes) else 0, count)
    for row in range(len(scores)):
        keys[row, sizes[row] : width] = NOTHING
    return keys[:, :width]


def _highest(scores: Array, count: int) -> Array:
    """Columns of the `count` highest scores above -inf in each row; ties go to the earlier column."""
    return np.sort(_contenders(scores, count))[:, :count].astype(np.int32).astype(np.int64)


def best(
    scores: Array,
    candidates: Array | None,
    recent: Array,
    tracks: int,
    count: int,
    withheld: Array | None = None,
) -> Array:
    scores = np.array(scores, np.float32, order="C")
    if candidates is not None and np.ndim(candidates) == 1:
        candidates = np.tile(candidates, (len(recent), 1))
    expected = (len(recent), tracks) if candidates is None else candidates.shape
    if scores.shape != expected:
        raise AgentError(f"its scores have shape {scores.shape}, where {expected} was expected")
    if np.isnan(scores).any():
        raise AgentError("its scores include NaN")
    if withheld is not None:
        np.copyto(
            scores, -np.inf, where=withheld if candidates is None else withheld.take(candidates, mode="clip")
        )
    if candidates is None:
        rows, places = np.nonzero(recent >= 0)
        scores[rows, recent[rows, places]] = -np.inf
        return _highest(scores, count)
    scores[~allowed(candidates.astype(np.int64), recent, tracks)] = -np.inf
    columns = _highest(scores, count)
    return np.take_along_axis(np.hstack([candidates, np.full((len(candidates), 1), -1)]), columns, 1)
