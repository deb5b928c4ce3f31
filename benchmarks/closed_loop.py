"""An agent at its default settings serving and retraining, after a warm-up and its warm start."""

import argparse
import json

from stopwatch import best_rate
from threadpoolctl import threadpool_limits

from simrec.events import join
from simrec.plugins.registry import find_agent
from simrec.scenario.reading import read_scenario
from simrec.service.loop import Loop, simulate
from simrec.world.world import World


def main(agent: str, listeners: int, tracks: int, days: int, threads: int, arm: dict) -> None:
    sizes = {"days": 5 * days, "threads": threads, "world": {"listeners": listeners, "tracks": tracks}}
    scenario, past = read_scenario(sizes | {"arms": {agent: {"agent": agent, **arm}}}), []
    world = World(scenario.world, 0, -scenario.warmup_days, scenario.days)
    simulate(scenario, world, 0, lambda day: past.append(day.events))

    def work() -> dict[str, int]:
        requests, plays = [], []
        for _ in range(days):
            loop.run_day(
                lambda day: plays.append(int((~day.events["organic"]).sum())),
                lambda _, batch, __: requests.append(len(batch)),
            )
        return {"requests": sum(requests), "decisions": sum(plays)}

    find_agent(agent)  # loads its libraries, so that the limit reaches them
    with threadpool_limits(threads):
        loop = Loop(scenario, agent, world, join(past))
        loop.seats[0].warm_start()
        best_rate(work, seconds=0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agent")
    parser.add_argument("listeners", type=int)
    parser.add_argument("tracks", type=int)
    parser.add_argument("--days", type=int, default=5, help="in a timed window")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--arm", type=json.loads, default={}, help="more of the arm's keys, as JSON")
    main(**vars(parser.parse_args()))
