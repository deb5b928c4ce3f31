from contextlib import ExitStack
from pathlib import Path

import pytest

from simrec.plugins.contract import Bench
from simrec.plugins.loading import Plugins
from simrec.plugins.registry import find_agent
from simrec.storage.state import load_state, save_state

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(scope="session")
def bench():
    return lambda name, budget=0.01, **settings: Bench(find_agent(name), settings, budget)


@pytest.fixture
def restored(tmp_path):
    """Saves an agent of a `Bench`, and loads its state into a new one."""

    def copy(made, agent):
        save_state(agent, tmp_path / "state")
        twin = made.build(None)
        load_state(twin, tmp_path / "state")
        return twin

    return copy


@pytest.fixture
def plug():
    """Makes plugins known for the rest of the test. A name stands for the example of that name."""
    with ExitStack() as stack:

        def activate(*plugins):
            given = [EXAMPLES / f"{it}.py" if isinstance(it, str) else it for it in plugins]
            stack.enter_context(Plugins(given).active())

        yield activate
