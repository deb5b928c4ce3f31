"""Mobius's three kinds of retrieval on a large catalogue: recall against exact search, time and memory."""

import argparse
import time

import numpy as np
import torch

from simrec import DAY, Setup, Training
from simrec.analysis.statistics import interval
from simrec.data.realism.reference_runs import reference
from simrec.events import join
from simrec.metrics.offline import Replay
from simrec.service.loop import simulate
from simrec.world.config import WorldConfig
from simrec.world.world import World
from simrec_agents.mobius.agent import Mobius
from simrec_agents.mobius.config import MobiusConfig

DAYS = 14


def measure(tracks: int, seed: int) -> dict[str, list[float]]:
    """One model, trained once, serves the same requests through each kind of retrieval."""
    config, days = WorldConfig(tracks=tracks, releases_per_day=0), []
    world = World(config, seed, 0, DAYS + 1)
    simulate(reference(config), world, DAYS + 1, lambda day: days.append(day.events.copy()))
    past = join(days[:-1])
    agent = Mobius(MobiusConfig(repeats=0), Setup(world.capacity, world.catalogue, 10, 40, seed))
    agent.learn(Training(past, len(past), world.catalogue, DAYS * DAY, None, True))
    replay = Replay(past, days[-1], world.catalogue, 40)
    batches = [requests for _, requests in replay.batches(replay.every(25), agent.history)]
    agent.serve(batches[0])
    results, queues = {}, {}
    for kind in ("exact", "ann", "opq"):
        agent.retrieval, agent.search, agent.audited = kind, None, None
        started = time.perf_counter()
        with torch.no_grad():
            agent.index()
        built = time.perf_counter()
        queues[kind] = np.concatenate([agent.serve(requests) for requests in batches])
        each = (time.perf_counter() - built) / len(queues[kind])
        recall = (queues["exact"][:, :, None] == queues[kind][:, None]).any(2).mean()
        size = agent.search.bytes() if agent.search else agent.vectors.nbytes
        results[kind] = [100 * recall, 1000 * each, built - started, size / 1e6]
    return results


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tracks", type=int, default=200_000)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    runs = [measure(options.tracks, seed) for seed in range(options.seeds)]
    print("| Retrieval | Recall, % | ms a request | Seconds to build | MB |\n|---|---|---|---|---|")
    for kind in runs[0]:
        cells = (
            "{:.3g} ({:.3g} to {:.3g})".format(*interval(x)) for x in np.array([run[kind] for run in runs]).T
        )
        print(f"| `{kind}` | {' | '.join(cells)} |")
