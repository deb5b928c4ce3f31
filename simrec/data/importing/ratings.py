"""Ratings as likes and dislikes, on a scale that is given or that the values show."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple, NoReturn

from simrec.data.importing.rating_scales import sign_of_mixed_scales
from simrec.data.importing.report import shown
from simrec.data.importing.rows import Rows
from simrec.data.importing.workspace import Workspace
from simrec.errors import InputError

_LIKE_FROM = 0.8  # of the top of the scale
_DISLIKE_UP_TO = 0.4
_CLEAR_MAJORITY = 0.75  # of the ratings
_RARE = 0.01
_ENOUGH_TO_REACH_THE_TOP = 20  # ratings


class Opinions(NamedTuple):
    """SQL for an event's `like` and `dislike`, each null where the log does not say."""

    like: str = "NULL"
    dislike: str = "NULL"


def read_ratings(work: Workspace, rows: Rows) -> Opinions:
    """Return the likes and dislikes that the ratings stand for, and blank the ratings off their scale."""
    found = work.db.execute(f"""
        SELECT round(rating, 2), count(*) FROM {rows.usable("rating IS NOT NULL")} GROUP BY 1""")
    counts = dict(found.fetchall())
    scale = work.options.rating_scale or rows.table.layout.rating_scale or _guess_scale(rows, counts)
    if scale is None:
        work.note("Ratings are not used: they are all equal, or on no scale up to 100. See --rating-scale.")
        rows.table.ignore("rating")
        return Opinions()
    low, high = scale
    if low >= 0 and scale != rows.table.layout.rating_scale:
        _check_one_scale(work, rows, high)
    is_off_scale = f"rating NOT BETWEEN {low} AND {high}"
    rows.blank(work, "rating", is_off_scale, f"unrated, or not from {low:g} to {high:g}")
    if low < 0:
        work.note("A rating above 0 is a like, and one below 0 a dislike.")
        return Opinions("rating > 0", "rating < 0")
    on_scale = {rating for rating in counts if low <= rating <= high}
    if high == 1 and on_scale <= {0, 1}:
        work.note("A rating of 1 is a like, and 0 is no opinion.")
        return Opinions("rating > 0")
    like = round(_LIKE_FROM * high, 6)
    dislike = max(low, round(_DISLIKE_UP_TO * high, 6))
    work.note(f"A rating of {like:g} or more out of {high:g} is a like, and {dislike:g} or less a dislike.")
    return Opinions(f"rating >= {like}", f"rating <= {dislike}")


def _check_one_scale(work: Workspace, rows: Rows, top: float) -> None:
    """Stop if listeners seem to rate on different scales. If the user has given the scale, only warn."""
    sign = sign_of_mixed_scales(work, rows, top)
    if sign is None:
        return
    problem = f"{rows.table.describe('rating')} seems to mix scales: {sign}."
    if work.options.rating_scale:
        work.note(f"Warning: {problem} All are read on the scale that you gave.")
        return
    raise InputError(
        f"{problem} Put the ratings on one scale, or give --column rating= to leave them out. "
        f"If they are on one scale, give it, as in --rating-scale 1:{top:g}."
    )


def _guess_scale(rows: Rows, counts: Mapping[float, int]) -> tuple[float, float] | None:
    """Return the lowest and the highest rating, given how often each occurs. None means no opinions."""
    if len(counts) < 2:
        return None
    positive = {rating: times for rating, times in counts.items() if rating > 0}
    negative = {rating: times for rating, times in counts.items() if rating < 0}
    if negative and not _marks_unrated(negative, positive):
        return _signed_scale(rows, counts)
    if max(positive) <= 1:
        return (0, 1)
    if 0 in counts and _share(positive, up_to=1) >= _CLEAR_MAJORITY:
        _stop(rows, f"most ratings are 0 or 1, but some reach {shown(max(positive))}")
    top = _top(rows, positive)
    if top is None:
        return None
    highest = max(rating for rating in positive if rating <= top)
    are_few_stars = top == 5 and highest >= 3 and sum(positive.values()) < _ENOUGH_TO_REACH_THE_TOP
    if highest < _LIKE_FROM * top and not are_few_stars:
        _stop(rows, f"the highest rating is {shown(highest)}, so the scale may not go up to {top}")
    # Where ratings are optional, 0 is how exports write "unrated".
    return (min(1, *positive), top)


def _marks_unrated(negative: Mapping[float, int], positive: Mapping[float, int]) -> bool:
    """Return whether the one negative value is a code, as -1 among stars or -99 among any ratings is."""
    if len(negative) > 1 or not positive:
        return False
    size = -min(negative)
    return size > 5 * max(positive) or (size == 1 and max(positive) >= 3)


def _signed_scale(rows: Rows, counts: Mapping[float, int]) -> tuple[float, float]:
    """Return a scale around 0, unless the negative ratings look like typing errors among stars."""
    low = min(counts)
    high = max(counts)
    negative_share = _share(counts, up_to=-0.01)
    if high >= 3 and sum(rating < 0 for rating in counts) == 1 and negative_share <= 1 - _CLEAR_MAJORITY:
        _stop(rows, f"{shown(low)} is the only negative rating")
    return (low, max(high, 1))


def _top(rows: Rows, positive: Mapping[float, int]) -> int | None:
    """Return the top of the scale that holds the clear majority. A few ratings above it are errors."""
    highest = max(positive)
    within_5 = _share(positive, up_to=5)
    within_10 = _share(positive, up_to=10)
    if within_5 >= _CLEAR_MAJORITY:
        if within_10 - within_5 > _RARE:
            above = min(rating for rating in positive if rating > 5)
            _stop(rows, f"most ratings are 5 or less, but some are higher, such as {shown(above)}")
        return 5
    if within_10 >= _CLEAR_MAJORITY:
        return 10
    # One value alone above 10, such as 99, is more likely a code than a rating.
    values_above_10 = sum(rating > 10 for rating in positive)
    if within_10 >= 0.5 or (within_10 > 0 and values_above_10 == 1):
        _stop(rows, f"many ratings are 10 or less, but others reach {shown(highest)}")
    return 100 if _share(positive, up_to=100) >= _CLEAR_MAJORITY else None


def _share(counts: Mapping[float, int], *, up_to: float) -> float:
    return sum(times for rating, times in counts.items() if rating <= up_to) / sum(counts.values())


def _stop(rows: Rows, doubt: str) -> NoReturn:
    raise InputError(
        f"{rows.table.describe('rating')}: {doubt}. "
        "Give the lowest and the highest rating, as in --rating-scale 1:5."
    )
