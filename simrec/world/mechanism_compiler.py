"""Compiling the methods of a plugin's mechanism into hooks that the kernel can call."""

import dis
import inspect
import math
from collections import namedtuple
from collections.abc import Callable
from functools import cache
from typing import Any

import numba
import numpy as np

from simrec.errors import InputError, nearest
from simrec.events import DAY, Array
from simrec.settings import Settings
from simrec.world.hooks import SIGNATURE
from simrec.world.mechanism import Hook, Listener, Mechanism, Play
from simrec.world.mechanism_mistakes import HELPER_ADVICE, explain_failure
from simrec.world.state import LISTENER, TRACK

WITH_A_PLAY = (Hook.UTILITY, Hook.SKIP, Hook.AFTER_PLAY, Hook.STOP)
CHANGING_STATE = (Hook.START, Hook.AFTER_PLAY, Hook.MIDNIGHT)

_compile = numba.njit(boundscheck=True, error_model="numpy")


def first_state(mechanism: type[Mechanism]) -> Array:
    """Return one record of the mechanism's state, [1], filled with its first values."""
    values = _first_values(mechanism)
    fields: list[Any] = []
    for name, value in values.items():
        array = np.asarray(value)
        if array.dtype.kind not in "bif":
            raise InputError(f"{mechanism.__name__}.State: '{name}' should be a number, a bool or an array.")
        # A whole number is stored as a float, so that a first value of 0 does not round every update away.
        fields.append((name, "?" if array.dtype.kind == "b" else "f8", array.shape))
    record = np.zeros(1, np.dtype(fields or [("unused", "f8")], align=True))
    for name, value in values.items():
        record[name] = value
    return record


def _first_values(mechanism: type[Mechanism]) -> dict[str, Any]:
    values = {name: value for name, value in inspect.getmembers(mechanism.State) if name[:2] != "__"}
    for base in mechanism.State.__mro__:
        for name in inspect.get_annotations(base):
            if name not in values:
                raise InputError(
                    f"{mechanism.__name__}.State: give '{name}' a first value, as in {name} = 0.0"
                )
    return values


@cache
def compile_hooks(mechanism: type[Mechanism], settings_json: str) -> dict[Hook, Any]:
    """Return a Numba `cfunc` for each method that the mechanism defines. Its settings become constants."""
    _check_method_names(mechanism)
    config = _as_constant(mechanism.Config.model_validate_json(settings_json))
    own_self = namedtuple("own_self", "config")(config)
    hooks = {}
    for hook in Hook:
        name = hook.name.lower()
        method = getattr(mechanism, name)
        if method is getattr(Mechanism, name) and hook != Hook.START:
            continue
        label = f"{mechanism.__name__}.{name}"
        _check_method(label, method, hook)
        compiled = _compile(method)
        first = first_state(mechanism)
        try:
            hooks[hook] = _compile_hook(hook, compiled, own_self, first)
        except Exception as error:  # Numba raises KeyError and others besides its own
            mistake = explain_failure(mechanism, compiled, state_fields=list(_first_values(mechanism)))
            raise InputError(f"Numba can't compile {label}: {mistake or _cause(error)}") from None
    return hooks


def _as_constant(value: Any) -> Any:
    """Return settings as nested named tuples, which compiled code can read."""
    if isinstance(value, Settings):
        fields = {name: _as_constant(item) for name, item in value}
        return namedtuple("Config", fields)(**fields) if fields else None
    if isinstance(value, list):
        return tuple(map(_as_constant, value))
    return value


def _cause(error: Exception) -> str:
    """Return the first lines of Numba's error, which hold the cause and its place in the user's file."""
    if isinstance(error, KeyError):
        return f"It uses a field that does not exist ({error})."
    lines = [line for line in str(error).splitlines() if line.strip() and "Failed in nopython" not in line]
    own = next((number for number, line in enumerate(lines) if line.startswith("During:")), len(lines))
    return "\n".join(lines[:own])


def _check_method_names(mechanism: type[Mechanism]) -> None:
    known = [hook.name.lower() for hook in Hook]
    methods = dict(inspect.getmembers(mechanism, inspect.isfunction))
    used = {name for method in methods.values() for name in method.__code__.co_names}
    for name in methods:
        if name in known or name.startswith("__"):
            continue
        label = f"{mechanism.__name__}.{name}"
        if name in used:
            raise InputError(f"{label} is a helper method, which compiled code can't call. {HELPER_ADVICE}")
        raise InputError(f"Nothing calls {label}. {nearest(name, known)} {HELPER_ADVICE}")


def _check_method(label: str, method: Callable[..., Any], hook: Hook) -> None:
    wanted = inspect.signature(getattr(Mechanism, hook.name.lower())).parameters
    if len(inspect.signature(method).parameters) != len(wanted):
        raise InputError(f"{label} should take ({', '.join(wanted)}).")
    if "random" in method.__code__.co_names:
        raise InputError(f"{label} draws random numbers that no seed would repeat. Use listener.draw.")
    operations = {instruction.opname for instruction in dis.get_instructions(method)}
    if hook not in CHANGING_STATE and operations & {"STORE_ATTR", "STORE_SUBSCR", "STORE_SLICE"}:
        raise InputError(f"{label} only returns a number. Change state in start, after_play or midnight.")


@_compile
def _listener_view(address: Any, time: float, draw: float) -> Listener:
    row = numba.carray(address, 1, LISTENER)[0]
    return Listener(
        id=row.id,
        time=time,
        session=row.session,
        plays=row.plays,
        organic=row.organic,
        attentive=row.attentive,
        surface=row.surface,
        mainstream=row.mainstream,
        satisfaction=row.satisfaction,
        draw=draw,
    )


@_compile
def _play_view(address: Any, time: float, numbers: Any) -> Play:
    row = numba.carray(address, 1, TRACK)[0]
    track, unheard, utility, played, like, dislike = numbers
    return Play(
        track=int(track),
        artist=row.artist,
        genre=row.genre,
        duration=row.duration,
        age=(time - row.released) / DAY,
        quality=row.quality,
        fame=row.fame,
        unheard=unheard > 0,
        utility=utility,
        played=played,
        like=like > 0,
        dislike=dislike > 0,
    )


def _compile_hook(hook: Hook, method: Any, own_self: Any, first: Array) -> Any:
    """Wrap a compiled method in the one signature that the kernel calls. A failure gives NaN."""
    state_type = first.dtype
    first_bytes = first.view(np.uint8)

    def answer_about_play(state: Any, listener: Listener, play: Play) -> float:
        return float(method(own_self, state, listener, play))

    def answer(state: Any, listener: Listener, play: Play) -> float:
        return float(method(own_self, state, listener))

    def update_from_play(state: Any, listener: Listener, play: Play) -> float:
        method(own_self, state, listener, play)
        return 0.0

    def update(state: Any, listener: Listener, play: Play) -> float:
        method(own_self, state, listener)
        return 0.0

    if hook in CHANGING_STATE:
        call = _compile(update_from_play if hook in WITH_A_PLAY else update)
    else:
        call = _compile(answer_about_play if hook in WITH_A_PLAY else answer)
    reset_size = len(first_bytes) if hook == Hook.START else 0

    def entry(
        state: Any,
        listener: Any,
        track_row: Any,
        time: float,
        draw: float,
        track: float,
        unheard: float,
        utility: float,
        played: float,
        like: float,
        dislike: float,
    ) -> float:
        state_bytes = numba.carray(state, reset_size, np.uint8)
        for place in range(reset_size):
            state_bytes[place] = first_bytes[place]
        play = _play_view(track_row, time, (track, unheard, utility, played, like, dislike))
        try:
            return call(numba.carray(state, 1, state_type)[0], _listener_view(listener, time, draw), play)
        except Exception:
            return math.nan

    return numba.cfunc(SIGNATURE)(entry)
