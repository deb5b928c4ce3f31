"""Organic listening: tracks that listeners find for themselves."""

import math
from typing import Any

from simrec.kernels.compiled import Record, inlined
from simrec.kernels.processor import fetch
from simrec.world.luck import For, below, chance, logit, mix, uniform
from simrec.world.memory import recall
from simrec.world.state import FOLLOWS, IN_VIEW, LIBRARY, SHARED_LIKES, Scene, State
from simrec.world.taste import utility

NEW_RELEASE = 0.5  # freshness above which a follower goes to a release first


@inlined
def wants_to_pick(p: Record, me: Record, luck: Any) -> bool:
    return chance(luck, For.ORGANIC, logit(p.organic_share) + me.self_reliant)


@inlined
def from_library(p: Record, me: Record, luck: Any) -> int:
    if me.enjoyed_count == 0:
        return -1
    back = int(min(me.enjoyed_count, LIBRARY) * uniform(luck, For.ITEM) ** p.library_recency)
    return me.library[(me.enjoyed_count - 1 - back) % LIBRARY]


@inlined
def from_chart(scene: Scene, luck: Any) -> int:
    return scene.chart[int(len(scene.chart) * uniform(luck, For.ITEM) ** 2)]


@inlined
def from_followed_artist(me: Record, world: State, luck: Any) -> int:
    scene = world.scene
    artist = scene.artists[me.follows[below(luck, For.OWNER, FOLLOWS)]]
    latest = scene.discography[artist.last - 1]
    if world.tracks[latest].freshness > NEW_RELEASE and recall(me, world.memory, latest) < 0:
        return latest
    return scene.discography[artist.first + below(luck, For.ITEM, artist.last - artist.first)]


@inlined
def from_friend(me: Record, scene: Scene, luck: Any) -> int:
    first, last = scene.friend_starts[me.id], scene.friend_starts[me.id + 1]
    if first == last:
        return -1
    friend = scene.friends[first + below(luck, For.OWNER, last - first)]
    return scene.shared_likes[friend, below(luck, For.ITEM, SHARED_LIKES)]


@inlined
def from_search(me: Record, scene: Scene, luck: Any) -> int:
    first, last = scene.shelf_starts[me.mood_genre], scene.shelf_starts[me.mood_genre + 1]
    if first == last:
        first, last = 0, len(scene.shelves)
    return scene.shelves[first + below(luck, For.ITEM, last - first)]


@inlined
def _come_across(p: Record, me: Record, world: State, source: Any, luck: Any) -> int:
    track, scene = -1, world.scene
    if uniform(source, For.LIBRARY) < p.library_share:
        track = from_library(p, me, luck)
    elif uniform(source, For.CHART) < 2.0 * me.mainstream * p.chart_share:
        track = from_chart(scene, luck)
    elif uniform(source, For.FOLLOW) < p.follow_share:
        track = from_followed_artist(me, world, luck)
    elif uniform(source, For.FRIEND) < p.friend_share:
        track = from_friend(me, scene, luck)
    return track if track >= 0 else from_search(me, scene, luck)


@inlined
def pick(p: Record, me: Record, world: State, luck: Any) -> tuple[int, int, float]:
    """Go to one source, weigh a few of its tracks and take the best. Returns it, its slot and its utility."""
    best, depth = (-1, -1, -math.inf), int(p.search_depth)
    for first in range(0, depth, IN_VIEW):
        # Several are found before any is weighed, so that they load side by side.
        for look in range(first, min(first + IN_VIEW, depth)):
            track = _come_across(p, me, world, luck, mix(mix(luck, For.PICK.value), look))
            me.in_view[look - first] = track
            fetch(world.tracks[track], 128)
        for track in me.in_view[: depth - first]:
            slot = recall(me, world.memory, track)
            appeal = utility(p, me, world, track, slot)
            best = (track, slot, appeal) if appeal > best[2] else best
    return best


@inlined
def collect(me: Record, track: int, artist: int, enjoyed: bool, liked: bool) -> None:
    """An enjoyed track joins the library. A liked one is shown to friends, and its artist followed."""
    if enjoyed or liked:
        me.library[me.enjoyed_count % LIBRARY] = track
        me.enjoyed_count += 1
    if liked:
        me.likes[me.like_count % SHARED_LIKES] = track
        me.follows[me.like_count % FOLLOWS] = artist
        me.like_count += 1
