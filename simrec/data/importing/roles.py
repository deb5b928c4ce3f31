"""The roles that a column can play, and which of a table's columns plays which."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from simrec.errors import InputError

# The usual names for each role, as `plain` spells them. An earlier name wins over a later one, and an
# earlier role over a later one. A role with no names is only ever given by the user or by a layout.
_USUAL_NAMES = {
    "listener": "listener listenerid userid uid user username customerid accountid anonymoususerid sourceid",
    "track": "trackid itemid songid movieid mediaid videoid trackuri spotifytrackuri tracksid trackids "
    "itemids track item song",
    "title": "trackname tracktitle songname songtitle traname title track song",
    "artist": "artistid artistsid artist artistname artname",
    "time": "timestamp timestamps ts datetime playedat listenedat eventtime starttime startedat unixtime "
    "uts timestampms timems utctime createdat time",
    "end_time": "endtime endedat",
    "date": "date playdate listendate eventdate dateplayed playedon",
    "clock": "time timeofday clock hourmin hhmm",
    "year": "year",
    "month": "month",
    "day": "day",
    "hour": "hour hourofday",
    "minute": "minute",
    "second": "second",
    "half_day": "ampm amorpm meridiem",
    "zone": "timezone tz timezonename tzname utcoffset gmtoffset tzoffset timezoneoffset",
    "session": "session sessionid",
    "order": "sessionposition",
    "event": "eventtype event action",
    "organic": "organic isorganic",
    "recommended": "recommended isrecommended",
    "played": "played playedfraction playedratio watchratio",
    "played_fraction": "",
    "played_percent": "playedratiopct playedpercent playedpct percentplayed",
    "played_seconds": "playedseconds secondsplayed",
    "played_ms": "playedms msplayed playtimems",
    "duration": "duration trackduration tracklength songlength",
    "duration_seconds": "tracklengthseconds durationseconds durationsec durations",
    "duration_ms": "durationms tracklengthms trackdurationms",
    "duration_minutes": "durationminutes durationmin",
    "skip": "skip skipped isskip isskipped wasskipped skipflag",
    "not_skipped": "notskipped islistened",
    "end_reason": "reasonend",
    "like": "like liked isliked islike loved",
    "dislike": "dislike disliked isdisliked isdislike",
    "rating": "rating stars",
    "count": "playcount plays count listencount numrepeat weight",
    "position": "position",
    "position_from_0": "",
    "propensity": "propensity propensityscore pscore",
    "episode": "episodename",
    "genre": "genre genres genreid class",
    "embedding": "embed embedding normalizedembed",
    "friend": "friend friendid targetid friendlist",
}
ROLES = {role: names.split() for role, names in _USUAL_NAMES.items()}

ID_ROLES = ("listener", "track", "session", "friend")
NAME_ROLES = ("title", "artist", "genre", "episode")
TIME_ROLES = ("time", "end_time", "date", "clock", "year", "month", "day", "hour", "minute", "second")
LOCAL_TIME_ROLES = ("half_day", "zone")
FLAG_ROLES = ("organic", "recommended", "skip", "not_skipped", "like", "dislike")
POSITION_ROLES = ("position", "position_from_0")
# Each maps a role to how many of its units make one whole track, or one second.
FRACTION_UNITS = {"played": 1, "played_fraction": 1, "played_percent": 100}
TIME_PLAYED_UNITS = {"played_seconds": 1, "played_ms": 1000}
DURATION_UNITS = {"duration": 1, "duration_seconds": 1, "duration_ms": 1000, "duration_minutes": 1 / 60}
NUMBER_ROLES = (
    *FRACTION_UNITS,
    *TIME_PLAYED_UNITS,
    *DURATION_UNITS,
    *POSITION_ROLES,
    "rating",
    "count",
    "propensity",
    "order",
)


def plain(name: str) -> str:
    """Return a column name without case, punctuation or RecBole's type, so `User ID` is `userid`."""
    return re.sub(r":(token|float)(_seq)?$|[\W_]", "", name.strip().casefold())


def assign_roles(
    file: str, names: Sequence[str], given: Mapping[str, str], published: Mapping[str, str], *, strict: bool
) -> tuple[dict[str, int], set[str]]:
    """Return the place of each role's column, and the roles that were stated rather than guessed.

    The names `given` by the user come first, then those `published` for the file's layout, then the usual
    ones. A role that is given an empty name gets no column. Unless `strict`, a given name may be absent.
    """
    places: dict[str, int] = {}
    for role, wanted in given.items():
        if not wanted:
            continue
        place = _given_place(file, names, wanted, by_number=strict)
        if place is not None:
            places[role] = place
        elif strict:
            raise InputError(f"{file} has no column '{wanted}'. Its columns are: {', '.join(names)}.")

    def take(role: str, wanted: str, taken: set[int]) -> None:
        if role in places or "" in (given.get(role), published.get(role)):
            return
        free = [place for place in _places_named(names, wanted) if place not in taken]
        if free:
            places[role] = _only(file, names, free)

    taken_by_user = set(places.values())
    for role, wanted in published.items():
        take(role, wanted, taken_by_user)
    stated = set(places)
    for role, usual_names in ROLES.items():
        for wanted in usual_names:
            take(role, wanted, set(places.values()))
    return {role: places[role] for role in ROLES if role in places}, stated


def _given_place(file: str, names: Sequence[str], wanted: str, *, by_number: bool) -> int | None:
    matches = [place for place, name in enumerate(names) if name == wanted] or _places_named(names, wanted)
    if matches:
        return _only(file, names, matches)
    if by_number and wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return int(wanted) - 1
    return None


def _places_named(names: Sequence[str], wanted: str) -> list[int]:
    spelling = plain(wanted)
    return [place for place, name in enumerate(names) if plain(name) == spelling]


def _only(file: str, names: Sequence[str], places: list[int]) -> int:
    if len(places) > 1:
        raise InputError(f"{file} has {len(places)} columns named '{names[places[0]]}'. Rename one.")
    return places[0]
