"""The files in which a run folder keeps a trained agent. They hold arrays and JSON, and no code."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from simrec.agent import Agent, Capacity, Catalogue, Setup
from simrec.errors import DamagedFile, InputError
from simrec.events import Events
from simrec.plugins.registry import UnknownComponent, find_agent
from simrec.settings import Settings
from simrec.storage.files import whole_file
from simrec.storage.state import load_state, save_state


@dataclass(frozen=True)
class AgentFiles:
    """The two files of one of an arm's agents: how to build it, and the state to put into it."""

    folder: Path
    number: int = 0  # among the arm's agents

    @property
    def description(self) -> Path:
        return self.folder / f"agent-{self.number}.npz"

    @property
    def state(self) -> Path:
        return self.folder / f"agent-{self.number}.state.npz"


@dataclass(frozen=True)
class Description:
    """All that is needed to build an agent again. Times are on the agent's own clock."""

    agent: str
    settings: dict[str, Any]
    setup: Setup
    catalogue: Catalogue  # as it last saw it
    time: float  # at which its arm ended
    clock_shift: float  # from its arm's clock to its own, if it was trained in an earlier study too

    def save(self, path: Path) -> None:
        """Write it as arrays and JSON."""
        setup = {name: getattr(self.setup, name) for name in ("slate", "no_repeat", "seed", "budget")}
        content = vars(self) | {
            "setup": setup,
            "capacity": [int(size) for size in self.setup.capacity],
            "first_tracks": len(self.setup.catalogue),
            "catalogue": dict(vars(self.catalogue)),
        }
        with whole_file(path) as partial:
            save_state(content, partial, compact=True)


def save_refusal(files: AgentFiles, reason: str) -> None:
    """Record why an agent was not kept, for whoever asks for it."""
    files.state.unlink(missing_ok=True)
    with whole_file(files.description) as partial:
        save_state({"refusal": reason}, partial)


def read_description(files: AgentFiles) -> Description:
    """Read an agent's description. It raises an `InputError` with the reason if the agent was not kept."""
    content = load_state(None, files.description)
    try:
        if "refusal" in content:
            raise InputError(f"The agent in {files.folder} was not kept: {content['refusal']}")
        catalogue = Catalogue(**content.pop("catalogue"))
        setup = Setup(
            capacity=Capacity(*content.pop("capacity")),
            catalogue=catalogue.first(content.pop("first_tracks")),
            **content.pop("setup"),
        )
        return Description(setup=setup, catalogue=catalogue, **content)
    except (KeyError, TypeError, AttributeError):
        raise DamagedFile(files.description) from None


def restore_agent(files: AgentFiles, description: Description) -> Agent:
    """Build the agent that is registered under the description's name, and put the saved state into it."""
    agent_class = find_agent(description.agent)
    agent = agent_class(_stored_config(agent_class, description), description.setup)
    try:
        load_state(agent, files.state)
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        if isinstance(error, DamagedFile):
            raise
        raise InputError(
            f"{files.state} does not fit the present code of agent {description.agent} "
            f"({type(error).__name__}: {error})."
        ) from None
    return agent


def _stored_config(agent_class: type[Agent], description: Description) -> Settings:
    try:
        return agent_class.Config.model_validate(description.settings)
    except ValidationError as error:
        problem = error.errors()[0]
    cause = problem.get("ctx", {}).get("error")
    if isinstance(cause, UnknownComponent):
        raise InputError(
            f"The {cause.label} '{cause.name}' of agent {description.agent} came from a plugin, and a run "
            'folder holds no code. Give its file or its class, as in plugins=["my_parts.py"].'
        )
    detail = ": ".join([*map(str, problem["loc"]), problem["msg"]])
    raise InputError(
        f"The stored settings of agent {description.agent} don't fit its present code ({detail})."
    )


def shift_times(events: Events, seconds: float) -> Events:
    """Return a copy of the events that is this much later."""
    shifted = events.copy()
    shifted["time"] += seconds
    return shifted
