"""From a file, a shipped name or a mapping to a validated scenario, with errors that say where and why."""

import copy
import re
from collections.abc import Mapping
from importlib import resources
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from simrec.errors import InputError, nearest
from simrec.scenario.analysis import Contrast, Figure, Side
from simrec.scenario.arms import FORMS
from simrec.scenario.model import FORMAT, Scenario
from simrec.scenario.service import Service
from simrec.scenario.sweeps import points, put
from simrec.settings import Settings
from simrec.storage.yaml_file import Key, dump_yaml, read_yaml
from simrec.world.config import WorldConfig

ScenarioSource = Scenario | str | Path | Mapping[str, Any]
HEADINGS: dict[str, type[Settings]] = {"world": WorldConfig, "service": Service}


def shipped() -> dict[str, Path]:
    folder = Path(str(resources.files("simrec_scenarios")))
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def read_scenario(source: ScenarioSource, overrides: Mapping[str, Any] | None = None) -> Scenario:
    """Validate a scenario. `overrides` replaces values by dotted key, as in `{"world.tracks": 500}`."""
    places: dict[Key, str] = {}
    if isinstance(source, str | Path):
        path = _locate(source)
        content, places = read_yaml(path)
        content.setdefault("name", path.stem)
        places[()], folder = str(path), path.parent
    else:
        content = (
            source.model_dump(mode="json") if isinstance(source, Scenario) else copy.deepcopy(dict(source))
        )
        places[()], folder = "scenario", Path()
    _locate_world(content, folder)
    for dotted, value in (overrides or {}).items():
        key = _override(content, dotted, copy.deepcopy(value))
        places = {at: place for at, place in places.items() if at[: len(key)] != key}
        # A group that the override brought into being is its doing too.
        places = {key[:depth]: f"--set {dotted}" for depth in range(1, len(key) + 1)} | places
        _locate_world(content, Path())
    _include_world(content, places)
    try:
        scenario = Scenario.model_validate(content)
    except ValidationError as error:
        raise InputError("\n".join(_explain(problem, places) for problem in error.errors())) from None
    _check_sweep(scenario, places.get(("sweep",), places[()]))
    return scenario if scenario.contrasts else scenario.model_copy(update={"contrasts": _tests(scenario)})


def _tests(scenario: Scenario) -> dict[str, Contrast]:
    """Where a scenario names no contrasts: each agent of a split arm against the arm's first."""
    found = {}
    for arm, (first, *others) in ((name, it.members) for name, it in scenario.arms.items()):
        for other in others:
            sides = [Side(arm=arm, group=other)], [Side(arm=arm, group=first)]
            found[f"{other} minus {first}, in {arm}"] = Contrast(of=sides[0], minus=sides[1])
    return found


def _check_sweep(scenario: Scenario, place: str) -> None:
    try:
        points(scenario)
    except ValidationError as error:
        raise InputError(_explain(error.errors()[0], {(): f"{place}: sweep"})) from None
    except InputError as error:
        raise InputError(f"{place}: sweep: {error}.") from None


def read_figure(content: Mapping[str, Any]) -> Figure:
    try:
        return Figure.model_validate(content)
    except ValidationError as error:
        raise InputError(_explain(error.errors()[0], {(): "figure"})) from None


def dump_scenario(scenario: Scenario) -> str:
    """The scenario as YAML with every default filled in, so that it reruns the same in later versions."""
    return dump_yaml(scenario.model_dump(mode="json"))


def _locate(source: str | Path) -> Path:
    path, names = Path(source), shipped()
    if path.is_file():
        return path
    if str(source) in names:
        return names[str(source)]
    raise InputError(f"{source}: no such file or shipped scenario. {nearest(path.stem, names)}")


def _override(content: dict[str, Any], dotted: str, value: Any) -> Key:
    key = tuple(dotted.split(".", 1 if dotted.startswith("sweep.") else -1))
    if value is None and len(key) == 2 and key[0] in ("arms", "contrasts", "sweep"):
        named = content[key[0]] if isinstance(content.get(key[0]), dict) else {}
        if key[1] not in named:
            raise InputError(f"--set {dotted}: there is no '{key[1]}' to drop. {nearest(key[1], named)}")
        del named[key[1]]
        return key
    try:
        put(content, key, value)
    except InputError as error:
        raise InputError(f"--set {dotted}: {error}.") from None
    return key


def _locate_world(content: dict[str, Any], folder: Path) -> None:
    """Spell `world: FILE` out, and make the world's paths absolute from the folder where they were typed."""
    if isinstance(content.get("world"), str | Path):
        content["world"] = {"file": content["world"]}
    for key in ("file", "data") if isinstance(content.get("world"), dict) else ():
        if content["world"].get(key):
            content["world"][key] = str((folder / str(content["world"][key])).resolve())


def _include_world(content: dict[str, Any], places: dict[Key, str]) -> None:
    """Replace `world.file` with that file's settings. Those beside it in the scenario win."""
    world = content.get("world")
    if not isinstance(world, dict) or not (file := world.pop("file", None)):
        return
    path = Path(file)
    stored, stored_places = read_yaml(path)
    if not isinstance(stored.get("world"), dict) or "format" not in stored:
        raise InputError(f"{path}: not a world file, which has the keys 'format' and 'world'.")
    if stored["format"] != str(FORMAT):
        raise InputError(f"{path}: this simrec reads format {FORMAT}, not {stored['format']}.")
    _locate_world(stored, path.parent)
    content["world"] = stored["world"] | world
    places |= {key: place for key, place in stored_places.items() if key not in places}


def _explain(problem: Mapping[str, Any], places: dict[Key, str]) -> str:
    key, kind = tuple(str(part) for part in problem["loc"]), problem["type"]
    if key[:1] == ("arms",) and key[2:3] and key[2] in FORMS:
        key = key[:2] + key[3:]
    message = re.sub(r"^(Value error, |(Input|String|Dictionary) )", "", problem["msg"])
    if key[-2:] == ("share", "0"):
        key = key[:-1]
    if kind == "unknown_key":
        key = (*key, str(problem["ctx"]["key"]))
        if not problem["loc"] and (
            homes := [name for name, group in HEADINGS.items() if key[0] in group.model_fields]
        ):
            message = f"unknown key. Did you mean '{homes[0]}.{key[0]}'?"
    elif kind == "placed":
        key = tuple(map(str, problem["ctx"]["key"]))
    elif kind == "missing":
        message = "is missing"
    elif kind in ("model_type", "dict_type"):
        message = f"should be a group of settings, such as {{key: value}}, not {problem['input']!r}"
    elif kind == "literal_error":
        choices = re.findall(r"'([^']*)'", problem["ctx"]["expected"])
        message = f"{problem['input']!r} is not a choice. {nearest(str(problem['input']), choices)}"
    elif kind != "value_error" and not isinstance(problem["input"], dict):
        message = f"{message.split(', unable to')[0]}, not {problem['input']!r}"
    place = next(places[key[:depth]] for depth in range(len(key), -1, -1) if key[:depth] in places)
    named = f"{'.'.join(key)}: " if key else ""
    return f"{place}: {named}{message}{'' if message[-1] in '.?' else '.'}"
