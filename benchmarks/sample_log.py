"""The log on which the benchmarks of single agents train, and from which they take their requests."""

from simrec import Events, Setup
from simrec.data.realism.reference_runs import reference
from simrec.events import join
from simrec.metrics.offline import Replay
from simrec.scenario.service import Service
from simrec.service.loop import simulate
from simrec.world.config import WorldConfig
from simrec.world.world import World


def sample_log(config: WorldConfig, days: int, seed: int, threads: int = 1) -> tuple[Setup, Events, Replay]:
    """Return an agent's setup, the events of `days` days, and the requests of one day more."""
    world = World(config, seed=seed, first_day=0, last_day=days + 1)
    daily = []
    simulate(reference(config), world, end=days + 1, on_day=lambda day: daily.append(day.events.copy()))
    past = join(daily[:-1])
    rules = Service()
    setup = Setup(
        capacity=world.capacity,
        catalogue=world.catalogue,
        slate=rules.slate,
        no_repeat=rules.no_repeat,
        seed=seed,
        threads=threads,
    )
    return setup, past, Replay(past, daily[-1], world.catalogue, rules.no_repeat)
