"""Taking a run folder: a new one, or one in which the same study was begun."""

import hashlib
import inspect
import json
import platform
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import filelock

from simrec.analysis.study import FORMAT
from simrec.errors import InputError
from simrec.plugins.loading import Plugins
from simrec.plugins.registry import find_agent, installed_as
from simrec.scenario.model import Scenario
from simrec.storage.files import DATA, WORK, claim, whole_file
from simrec.storage.yaml_file import dump_yaml

LIBRARIES = ("simrec", "numpy", "numba", "scipy", "torch", "implicit", "faiss-cpu", "simpy", "networkx")
SCENARIO, BEGUN, LOCK = "scenario.yaml", Path(WORK, "begun.json"), Path(WORK, "lock")


@cache
def versions() -> dict[str, str]:
    return {"python": ".".join(platform.python_version_tuple()[:2])} | {
        name: version(name) for name in LIBRARIES
    }


def fingerprint(scenarios: Iterable[Scenario], plugins: Plugins) -> str:
    """It changes with the code of simrec, of the agents and of the plugins, and with a world's data."""
    paths, packages = set(), {"simrec"}
    for scenario in scenarios:
        paths |= {Path(scenario.world.data)} if scenario.world.data else set()
        kinds = (
            find_agent(it.agent)
            for name in (None, *scenario.arms)
            for it in scenario.arm(name).members.values()
        )
        packages |= {kind.__module__.split(".")[0] for kind in kinds if installed_as(kind)}
    for file in (Path(inspect.getfile(sys.modules[name])) for name in packages):
        paths |= set(file.parent.rglob("*.py")) if file.name == "__init__.py" else {file}
    contents = sorted([*(path.read_bytes() for path in paths), *plugins.sources()])
    return hashlib.sha256(b"".join(contents)).hexdigest()[:12]


def stored(scenario: Scenario) -> dict[str, Any]:
    """The scenario as its folder holds it. A world's data is copied in, so that the folder can travel."""
    content = scenario.model_dump(mode="json")
    content["world"]["data"] = scenario.world.data and DATA
    return content


@contextmanager
def hold(out: Path | None, scenario: Scenario, makers: dict[str, Any]) -> Iterator[Path]:
    """The folder, for this process alone. `makers` is what else the numbers depend on, such as versions."""
    record = {"format": FORMAT, "scenario": stored(scenario), **makers}
    text = dump_yaml(stored(scenario))
    folder = out if out and _was_begun(out, text) else claim(out, scenario.name, SCENARIO, text)
    lock = filelock.FileLock(folder / LOCK)
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"{folder}: another simrec is running in it.") from None
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}.") from None
    try:
        if (folder / BEGUN).exists():
            _check_same(folder, json.loads(json.dumps(record)))
        for partial in folder.rglob(".*.partial"):
            partial.unlink(missing_ok=True)
        for name, content in ((BEGUN, json.dumps(record)), (SCENARIO, text)):
            with whole_file(folder / name) as path:
                path.write_text(content, encoding="utf-8")
        if scenario.world.data:
            with whole_file(folder / DATA) as path:
                shutil.copyfile(scenario.world.data, path)
        yield folder
    finally:
        lock.release()


def _was_begun(folder: Path, text: str) -> bool:
    """A run that was stopped in its first moments has left only its scenario, and perhaps its lock."""
    if (folder / BEGUN).is_file():
        return True
    others = [path for path in folder.glob("[!.]*") if path.name not in (SCENARIO, WORK)]
    return (
        (folder / SCENARIO).is_file()
        and not others
        and (folder / SCENARIO).read_bytes() in (b"", text.encode())
    )


def _check_same(folder: Path, record: dict[str, Any]) -> None:
    try:
        begun = json.loads((folder / BEGUN).read_bytes())
        # More seeds add to a study, and change nothing in it.
        begun["scenario"]["seeds"] = max(begun["scenario"]["seeds"], record["scenario"]["seeds"])
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{folder}: its {BEGUN} is damaged. Name a new or empty folder.") from None
    if change := next(_changes(begun, record), None):
        advice = "To carry on, use the same settings. For another study, name a new or empty folder"
        raise InputError(f"{folder}: already in use by a study whose {change}. {advice}.")


def _changes(old: Any, new: Any, key: tuple[str, ...] = ()) -> Iterator[str]:
    name = ".".join(key).removeprefix("scenario.")
    if isinstance(old, dict) and isinstance(new, dict) and list(old) == list(new):
        for part in old:
            yield from _changes(old[part], new[part], (*key, part))
    elif isinstance(old, dict) and isinstance(new, dict):
        yield f"{name or 'settings'} are {list(old)}, not {list(new)}"
    elif old != new and name == "fingerprint":
        yield "code or data has changed since, or was given as an object and not as a plugin file"
    elif old != new:
        yield f"{name} is {old!r}, not {new!r}"
