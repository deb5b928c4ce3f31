import pytest

from simrec.plugins.contract import Bench
from simrec.plugins.registry import find_agent


@pytest.fixture(scope="session")
def bench():
    return lambda name, budget=0.01, **settings: Bench(find_agent(name), settings, budget)
