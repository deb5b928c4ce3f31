"""Which of a table's columns plays which role."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from ...errors import InputError, nearest

# The usual names for each role, as `plain` spells them. An earlier name wins over a later one.
_USUAL = {
    "listener": "listener listenerid userid uid user username customerid accountid sourceid",
    "track": "trackid itemid songid movieid mediaid trackuri spotifytrackuri track item song",
    "title": "trackname tracktitle songname songtitle traname title",
    "artist": "artistid artist artistname artname",
    "time": "timestamp time ts datetime playedat listenedat eventtime starttime unixtime uts createdat",
    "date": "date",
    "session": "session sessionid",
    "event": "eventtype event action",
    "organic": "organic isorganic",
    "played": "played playedfraction playedratio",
    "played_percent": "playedratiopct playedpercent playedpct percentplayed",
    "played_seconds": "playedseconds secondsplayed",
    "played_ms": "playedms msplayed",
    "duration": "duration tracklengthseconds durationseconds durations trackduration tracklength",
    "duration_ms": "durationms tracklengthms",
    "like": "like liked isliked",
    "dislike": "dislike disliked isdisliked",
    "rating": "rating stars",
    "count": "playcount plays count listencount weight",
    "genre": "genre genres genreid class",
    "embedding": "embed embedding normalizedembed",
    "friend": "friend friendid targetid",
}
ROLES = {role: names.split() for role, names in _USUAL.items()}
KNOWN = {name for names in ROLES.values() for name in names}


def plain(name: str) -> str:
    """A column name without case, punctuation or RecBole's type: `User ID` and `user_id:token` agree."""
    return re.sub(r":(token|float)(_seq)?$|[\W_]", "", name.strip().casefold())


def check_roles(given: Mapping[str, str]) -> None:
    for role in given:
        if role not in ROLES:
            raise InputError(f"--column {role}=...: '{role}' is not a role. {nearest(role, ROLES)}")


def assign(file: str, names: Sequence[str], given: Mapping[str, str], *, strict: bool) -> dict[str, int]:
    """The position of each role's column. Unless `strict`, a given name may be absent from the file."""
    found: dict[str, int] = {}

    def take(role: str, places: list[int]) -> None:
        if len(places) > 1:
            raise InputError(f"{file} has {len(places)} columns named '{names[places[0]]}'. Rename one.")
        if places:
            found[role] = places[0]

    def named(spelling: str) -> list[int]:
        return [i for i, name in enumerate(names) if plain(name) == spelling]

    for role, wanted in given.items():
        take(role, [i for i, name in enumerate(names) if name == wanted] or named(plain(wanted)))
        if strict and role not in found:
            raise InputError(f"{file} has no column '{wanted}'. Its columns are: {', '.join(names)}.")
    for role, spellings in ROLES.items():
        for spelling in spellings:
            if role not in found:
                take(role, [i for i in named(spelling) if i not in found.values()])
    return {role: found[role] for role in ROLES if role in found}
