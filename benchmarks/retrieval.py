"""Mobius's kinds of retrieval on a large catalogue: recall against exact search, time and memory."""

import argparse
import time

import numpy as np
import torch
from sample_log import sample_log

from simrec import DAY, Training
from simrec.analysis.statistics import interval
from simrec.world.config import WorldConfig
from simrec_agents.mobius.agent import Mobius
from simrec_agents.mobius.config import MobiusConfig

DAYS = 14


def measure(tracks: int, seed: int) -> dict[str, list[float]]:
    """Return a row for each kind of retrieval. One model serves the same requests through them all."""
    world = WorldConfig(tracks=tracks, releases_per_day=0)
    setup, past, replay = sample_log(world, days=DAYS, seed=seed)
    agent = Mobius(MobiusConfig(repeats=0, retrieval="exact"), setup)
    warm_start = Training(
        events=past,
        new=len(past),
        catalogue=setup.catalogue,
        time=DAYS * DAY,
        days=None,
    )
    agent.learn(warm_start)
    batches = [requests for _, requests in replay.batches(replay.every(25), agent.history)]
    agent.serve(batches[0])  # loads the kernels

    rows = {}
    queues = {}
    for kind in ("exact", "ann", "opq", "auto"):
        build_seconds = build_index(agent, kind)
        started = time.perf_counter()
        queues[kind] = np.concatenate([agent.serve(requests) for requests in batches])
        request_seconds = (time.perf_counter() - started) / len(queues[kind])
        matches = queues["exact"][:, :, None] == queues[kind][:, None]
        recall = matches.any(axis=2).mean()
        size = agent.search.bytes() if agent.search else agent.vectors.nbytes + agent.tail.keys.nbytes
        rows[kind] = [100 * recall, 1000 * request_seconds, build_seconds, size / 1e6]
    return rows


def build_index(agent: Mobius, kind: str) -> float:
    """Switch a trained agent to another kind of retrieval, and return the seconds that its index took."""
    agent.retrieval = kind
    agent.search = None
    agent.audited = None
    started = time.perf_counter()
    with torch.no_grad():
        agent.index()
    return time.perf_counter() - started


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tracks", type=int, default=200_000)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    runs = [measure(options.tracks, seed) for seed in range(options.seeds)]
    print("| Retrieval | Recall, % | ms a request | Seconds to build | MB |\n|---|---|---|---|---|")
    for kind in runs[0]:
        by_seed = np.array([run[kind] for run in runs])
        cells = []
        for column in by_seed.T:
            mean, low, high = interval(column)
            cells.append(f"{mean:.3g} ({low:.3g} to {high:.3g})")
        print(f"| `{kind}` | {' | '.join(cells)} |")
