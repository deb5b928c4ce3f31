"""Where the kernel calls the mechanisms of plugins.

A hook is one compiled method of a mechanism. The kernel calls it by its address, so the kernel itself is
compiled once and cached, whichever mechanisms a world has.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from simrec.events import DAY
from simrec.kernels.compiled import Record, inlined
from simrec.world.mechanism import Hook
from simrec.world.random_numbers import Purpose, key_of, mix, uniform
from simrec.world.state import State

# A hook takes the addresses of a state, a listener and a track, and then these numbers:
# the time, a random draw, and the track, unheard, utility, played, like and dislike of `Play`.
NUMBERS = 8
SIGNATURE = types.float64(*[types.voidptr] * 3, *[types.float64] * NUMBERS)
NO_PLAY = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
MOST_ADDED = 100.0  # a larger result is a mistake, and could stop the clock


@intrinsic
def _call(_: Any, address: Any, state: Any, listener: Any, track: Any, numbers: Any) -> Any:
    """Call the hook at `address`. `state` is an address too, and `listener` and `track` are records."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = context.get_value_type(types.voidptr)
        arguments = [builder.inttoptr(values[1], pointer)]
        arguments += [builder.bitcast(record, pointer) for record in values[2:4]]
        arguments += [builder.extract_value(values[4], place) for place in range(NUMBERS)]
        function = ir.FunctionType(ir.DoubleType(), [argument.type for argument in arguments])
        return builder.call(builder.inttoptr(values[0], function.as_pointer()), arguments)

    floats = types.UniTuple(types.float64, NUMBERS)
    return types.float64(types.uint64, types.uint64, listener, track, floats), build


@inlined
def _run_hooks(params: Record, listener: Record, world: State, hook: Hook, time: float, play: Any) -> float:
    """Call this hook of every mechanism that has it, and return the sum of their results."""
    total = 0.0
    track = int(play[0])
    occasion = int(time // DAY) if hook == Hook.MIDNIGHT else track
    key = mix(key_of(params, listener, listener.plays), hook.value)
    key = mix(key, occasion)
    states = world.mechanism_states[listener.id]
    for number in range(params.mechanism_count):
        address = params.hooks[number, hook.value]
        if not address:
            continue
        state = states[params.state_offsets[number] :].ctypes.data
        draw = uniform(mix(key, number), Purpose.MECHANISM)
        result = _call(address, state, listener, world.tracks[track], (time, draw, *play))
        if abs(result) <= MOST_ADDED:
            total += result
        else:
            params.failed_mechanism = number + 1
            params.failed_hook = hook.value
    return total


@inlined
def _before_play(track: int, slot: int, utility: float) -> Any:
    return float(track), 1.0 * (slot < 0), utility, math.nan, 0.0, 0.0


@inlined
def catch_up(params: Record, listener: Record, world: State, time: float) -> None:
    """Start the listener's mechanisms if they are new, and let them act on each midnight up to `time`."""
    today = int(time // DAY)
    if not listener.mechanisms_started:
        listener.mechanisms_started = True
        listener.mechanisms_day = today
        _run_hooks(params, listener, world, Hook.START, time, NO_PLAY)
    while listener.mechanisms_day < today:
        listener.mechanisms_day += 1
        _run_hooks(params, listener, world, Hook.MIDNIGHT, listener.mechanisms_day * DAY, NO_PLAY)


@inlined
def added_utility(
    params: Record, listener: Record, world: State, track: int, slot: int, utility: float
) -> float:
    """Return what the mechanisms add to a track's utility."""
    play = _before_play(track, slot, utility)
    return _run_hooks(params, listener, world, Hook.UTILITY, listener.clock, play)


@inlined
def added_skipping(
    params: Record, listener: Record, world: State, track: int, slot: int, utility: float
) -> float:
    """Return what the mechanisms add to the log-odds of a skip."""
    play = _before_play(track, slot, utility)
    return _run_hooks(params, listener, world, Hook.SKIP, listener.clock, play)


@inlined
def after_play(params: Record, listener: Record, world: State, event: Record, hidden: Record) -> float:
    """Let the mechanisms learn from a play, and return what they add to the log-odds of stopping."""
    play = (
        float(event.track),
        1.0 * hidden.unheard,
        np.float64(hidden.utility),
        np.float64(event.played),
        1.0 * event.like,
        1.0 * event.dislike,
    )
    _run_hooks(params, listener, world, Hook.AFTER_PLAY, listener.clock, play)
    return _run_hooks(params, listener, world, Hook.STOP, listener.clock, play)


@inlined
def added_eagerness(params: Record, listener: Record, world: State) -> float:
    """Return what the mechanisms take off the log of the time to the next session."""
    return _run_hooks(params, listener, world, Hook.COME_BACK, listener.clock, NO_PLAY)
