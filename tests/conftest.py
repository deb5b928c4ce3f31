import numpy as np
import pytest
from hypothesis import settings

import simrec
from simrec.data.realism.reference_runs import reference
from simrec.events import join
from simrec.service.loop import simulate
from simrec.world.config import WorldConfig
from simrec.world.world import World

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def tiny():
    """Builds a scenario that runs in a moment, with an arm for each agent named."""

    def build(*agents, **settings):
        world = {"listeners": 60, "tracks": 300, "releases_per_day": 6}
        base = {"days": 2, "warmup_days": 2, "seeds": 2, "world": world, "service": {"budget": 0.01}}
        return base | {"arms": {name: {"agent": name} for name in agents}} | settings

    return build


@pytest.fixture(scope="session")
def listen():
    """Runs a small world under the reference policy, giving its events, their hidden side and the world."""

    def run(days=7, seed=0, **settings):
        config = WorldConfig(**{"listeners": 150, "tracks": 800, "releases_per_day": 8} | settings)
        world, seen = World(config, seed, 0, days), []
        simulate(
            reference(config), world, days, lambda day: seen.append((day.events.copy(), day.felt.copy()))
        )
        events, felt = (join(parts) for parts in zip(*seen, strict=True))
        order = np.argsort(events["listener"], kind="stable")
        return events[order], felt[order], world

    return run


@pytest.fixture
def run(tmp_path_factory):
    """Runs a study in this process, into a new folder."""

    def call(content, out=None, **options):
        quiet = {"workers": 1, "progress": False, "report": False}
        return simrec.run(content, out or tmp_path_factory.mktemp("run"), **quiet | options)

    return call
