"""The listening kernel: it steps listeners through their plays by calling one mechanism after another."""

import math
from typing import Any

from simrec.events import DAY, HALF_PLAYED, Array
from simrec.kernels.compiled import Record, entry, inlined
from simrec.kernels.processor import fetch
from simrec.world.attention import draw_attention, update_attention
from simrec.world.luck import For, mix, uniform
from simrec.world.memory import pages_in_use, recall, remember, was_liked
from simrec.world.organic import collect, pick, wants_to_pick
from simrec.world.reactions import dislikes, likes, played_fraction
from simrec.world.sessions import begin_session, end_session, next_visit, stops, take_in
from simrec.world.state import AWAY, LISTENER, LISTENING, PAGE, RECENT_ARTISTS, WAITING, State
from simrec.world.taste import drift, utility

NAN = float("nan")
RUN_IN = 60 * DAY  # of visits before the world starts, so that its first day is like any other
OPENING, CLOSING, BEFORE = -1, -2, -3  # stand for the play's number in a key that belongs to no play
LISTENER_BYTES, PAGE_BYTES = LISTENER.itemsize, PAGE.itemsize


@inlined
def _luck(p: Record, me: Record, play: int) -> Any:
    return mix(mix(mix(p.luck, me.key), me.session), play)


@inlined
def _play(
    p: Record, me: Record, world: State, luck: Any, slot: int, felt: float, event: Record, hidden: Record
) -> None:
    """Play `event.track`: fill in the event and its hidden side, and let it change the listener."""
    it, played = world.tracks[event.track], played_fraction(p, me, luck, felt)

    event.listener, event.session, event.time = me.id, me.session, me.clock
    event.organic, event.surface = me.organic, me.surface
    event.played, event.duration = played, it.duration
    event.like = not was_liked(world.memory, slot) and likes(p, me, luck, felt, played)
    event.dislike = dislikes(p, me, luck, felt, played)
    hidden.time, hidden.utility, hidden.attentive, hidden.unheard = me.clock, felt, me.attentive, slot < 0

    remember(p, me, world.memory, event.track, slot, event.like)
    collect(me, event.track, it.artist, felt > 0.0 and played >= HALF_PLAYED, event.like)
    drift(p, me, it.style, felt * played)
    take_in(me, felt, slot < 0)
    update_attention(p, me, luck, felt)
    me.recent_artists[me.plays % RECENT_ARTISTS] = it.artist
    me.plays += 1
    me.clock += played * it.duration


@inlined
def _maybe_switch(p: Record, me: Record, luck: Any) -> None:
    """Between picks, and between queues, the listener may think again about who chooses the music."""
    if me.queue_at < me.queue_length:
        return
    stays = 1.0 - p.switch_rate if me.organic else (1.0 - p.switch_rate) ** me.queue_length
    if uniform(luck, For.SWITCH) > stays:
        was_organic, me.organic = me.organic, wants_to_pick(p, me, luck)
        if me.organic != was_organic:
            draw_attention(p, me, luck)


@inlined
def play_next(p: Record, me: Record, world: State, event: Record, hidden: Record) -> None:
    luck = _luck(p, me, me.plays)
    if me.organic:
        event.track, slot, felt = pick(p, me, world, luck)
        event.propensity = NAN
        event.position = event.agent = event.version = -1
    else:
        offer = world.queues[me.id, me.queue_at]
        slot = recall(me, world.memory, offer.track)
        felt = utility(p, me, world, offer.track, slot)
        event.track, event.propensity = offer.track, offer.propensity
        event.position, event.agent, event.version = me.queue_at, me.agent, me.version
        me.queue_at += 1
    _play(p, me, world, luck, slot, felt, event, hidden)
    if stops(p, me, luck, event.played, hidden.unheard):
        end_session(p, me, world.scene.rhythm, _luck(p, me, CLOSING))
    else:
        _maybe_switch(p, me, luck)


@inlined
def can_play(p: Record, me: Record, world: State, until: float) -> bool:
    """Begins a session if one is due. A listener who needs a queue is left waiting for it."""
    if not me.clock < until:
        return False
    if me.status == AWAY:
        begin_session(p, me, world.scene, _luck(p, me, OPENING))
    if not me.organic and me.queue_at == me.queue_length:
        me.status = WAITING
    return me.status != WAITING


@inlined
def take_queue(p: Record, me: Record, world: State, tracks: Array, chances: Array, released: int) -> int:
    """Returns how many of `tracks` were passed over as not released. With none left, the session ends."""
    me.status = LISTENING
    me.queue_at = me.queue_length = 0
    for place in range(len(tracks)):
        if 0 <= tracks[place] < released:
            offer = world.queues[me.id, me.queue_length]
            offer.track, offer.propensity = tracks[place], chances[place]
            me.queue_length += 1
    if me.queue_length == 0:
        end_session(p, me, world.scene.rhythm, _luck(p, me, CLOSING))
    return len(tracks) - me.queue_length


@inlined
def look_ahead(world: State, who: Array, at: int) -> None:
    """In a large world, waiting for the next tracks and listeners to load would take longer than playing."""
    me = world.listeners[who[at]]
    for place in range(me.queue_at, me.queue_length):
        fetch(world.tracks[world.queues[me.id, place].track], 128)
    if at + 2 < len(who):
        fetch(world.listeners[who[at + 2]], LISTENER_BYTES // 2)
        following = world.listeners[who[at + 1]]
        fetch(world.queues[following.id], 128)
        for page in range(pages_in_use(following)):
            fetch(world.memory[following.pages[page]], PAGE_BYTES)


@entry
def listen(
    world: State, who: Array, until: float, events: Array, felt: Array, waits: Array
) -> tuple[int, int]:
    """Run each of `who` until they need a queue, which `waits` marks, or their clock reaches `until`.

    Returns how many of them were finished, which is fewer than all if `events` filled up, and how many
    events were written.
    """
    p, count = world.parameters[0], 0
    for done in range(len(who)):
        look_ahead(world, who, done)
        me = world.listeners[who[done]]
        while can_play(p, me, world, until):
            if count == len(events):
                return done, count
            play_next(p, me, world, events[count], felt[count])
            count += 1
        waits[done] = me.status == WAITING
    return len(who), count


@entry
def hand_over(
    world: State, who: Array, tracks: Array, chances: Array, agents: Array, versions: Array, released: int
) -> int:
    """Give each of `who` their row of `tracks`, and return how many ids were passed over."""
    passed_over = 0
    for row in range(len(who)):
        fetch(world.listeners[who[min(row + 8, len(who) - 1)]].mood_odds, 192)
        me = world.listeners[who[row]]
        me.agent, me.version = agents[row], versions[row]
        passed_over += take_queue(world.parameters[0], me, world, tracks[row], chances[row], released)
    return passed_over


@entry
def count_plays(tracks: Array, events: Array) -> None:
    for event in events:
        tracks[event.track].buzz += 1.0


@entry
def first_visits(parameters: Array, listeners: Array, rhythm: Array, start: float) -> None:
    """Set each clock: a newcomer's to when they join, the others' to their first visit after `start`."""
    p = parameters[0]
    for i in range(len(listeners)):
        me, visit = listeners[i], 0
        me.clock = me.joined if me.joined >= start else start - RUN_IN
        while me.clock < start:
            me.clock = next_visit(p, me, rhythm, mix(_luck(p, me, BEFORE), visit))
            visit += 1


@entry
def utilities(world: State, who: Array, out: Array) -> None:
    """Fill `out[row, track]` with each track's present utility to listener `who[row]`."""
    for row in range(len(who)):
        me = world.listeners[who[row]]
        for track in range(out.shape[1]):
            out[row, track] = utility(world.parameters[0], me, world, track, recall(me, world.memory, track))


@entry
def hindsight(world: State, events: Array, candidates: Array, out: Array) -> None:
    """Take each listener through their row of `events`, weighing `candidates` before the last ones."""
    p, tracks, first = world.parameters[0], world.tracks, events.shape[1] - candidates.shape[1]
    for row in range(len(events)):
        me = world.listeners[row]
        present, me.session = me.session, -1
        for at in range(events.shape[1]):
            event = events[row, at]
            if math.isnan(event.time):
                continue
            me.clock, session = event.time, event.session if event.session >= 0 else present
            if session != me.session:
                me.session, me.plays = session, 0
                begin_session(p, me, world.scene, _luck(p, me, OPENING))
            for place in range(candidates.shape[2] if at >= first else 0):
                track = max(candidates[row, at - first, place], 0)
                age = max(math.floor(event.time / DAY) - tracks[track].released / DAY, 0.0)
                faded = math.exp2(-age / p.fresh_half_life) - tracks[track].freshness
                worth = utility(p, me, world, track, recall(me, world.memory, track))
                out[row, at - first, place] = worth + p.fresh_appeal * faded
            if event.track >= 0:
                remember(p, me, world.memory, event.track, recall(me, world.memory, event.track), False)
                me.recent_artists[me.plays % RECENT_ARTISTS] = tracks[event.track].artist
                me.plays += 1
