"""Runs of listening: an album, a playlist or one track on repeat, which play on with no new choice.

An album is an artist's tracks in order of release, from the one that was picked. A playlist is a stretch of
the listener's own library, played again in the order in which they first enjoyed it.
"""

from simrec.events import HALF_PLAYED
from simrec.kernels.compiled import Record, inlined
from simrec.world.random_numbers import Key, Purpose, uniform
from simrec.world.state import ALBUM, LIBRARY, NO_RUN, PLAYLIST, REPLAY, State

RELISTEN_REACH = 16  # enjoyed plays among which a listener goes straight back to one


@inlined
def next_in_run(listener: Record, world: State) -> int:
    """Return the next track of the listener's run, or -1 if there is none."""
    if listener.run == REPLAY:
        return listener.run_at
    if listener.run == PLAYLIST:
        listener.run_at += 1
        if listener.run_at < listener.enjoyed_count:
            return listener.library[listener.run_at % LIBRARY]
    elif listener.run == ALBUM:
        last = world.tracks[listener.run_at]
        place = last.place_in_discography + 1
        if place < world.shared.discography_starts[last.artist + 1]:
            listener.run_at = world.shared.discography[place]
            return listener.run_at
    return -1


@inlined
def relisten(params: Record, listener: Record, key: Key) -> int:
    """Return a track enjoyed a few plays ago, if the listener goes straight back to one, and else -1."""
    listener.run = NO_RUN
    if uniform(key, Purpose.RELISTEN) >= params.relisten_share:
        return -1
    # The very last one is left to `REPLAY`.
    back = 1 + int(RELISTEN_REACH * uniform(key, Purpose.ITEM) ** 2)
    place = listener.enjoyed_count - 1 - back
    return listener.library[place % LIBRARY] if place >= 0 else -1


@inlined
def begin_run(params: Record, listener: Record, key: Key, track: int, library_place: int) -> None:
    """Let a pick start a playlist if it came from this place in the library, and else an album."""
    draw = uniform(key, Purpose.RUN_START)
    listener.run = NO_RUN
    if library_place >= 0 and draw < params.playlist_share:
        listener.run = PLAYLIST
        listener.run_at = library_place
    elif library_place < 0 and draw < params.album_share:
        listener.run = ALBUM
        listener.run_at = track


@inlined
def update_run(params: Record, listener: Record, key: Key, track: int, played: float) -> None:
    """After an organic play, end the run or go on with it, or put the track on repeat."""
    was_heard = played >= HALF_PLAYED
    if listener.run == REPLAY:
        if not was_heard or uniform(key, Purpose.RUN_END) >= params.replay_persistence:
            listener.run = NO_RUN
    elif was_heard and uniform(key, Purpose.REPLAY) < params.replay_chance:
        listener.run = REPLAY
        listener.run_at = track
    elif listener.run != NO_RUN and uniform(key, Purpose.RUN_END) * params.run_length < 1.0:
        listener.run = NO_RUN
