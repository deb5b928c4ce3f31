"""What every agent owes the service, as checks that its author can run: `simrec.check_agent(MyAgent)`."""

import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from simrec.agent import Agent, Catalogue, Requests, Setup, Training, keeps_state
from simrec.errors import AgentError
from simrec.events import DAY, Array, Log, join
from simrec.kernels.histories import Histories
from simrec.plugins.registry import find_agent
from simrec.scenario.model import Scenario
from simrec.service.loop import Day, simulate
from simrec.service.rules import check_notes, check_queues
from simrec.storage.state import load_state, save_state
from simrec.world.base import BaseWorld
from simrec.world.world import World

TRAINED_DAYS, DAYS, NO_REPEAT = 7, 9, 40


@cache
def _listening() -> tuple[Log, Day]:
    world = {"listeners": 150, "tracks": 800, "releases_per_day": 20}
    scenario, days = (
        Scenario.model_validate({"world": world, "arms": {"radio": {"agent": "radio"}}}),
        list[Day](),
    )
    simulate(scenario, World(scenario.world, 0, 0, DAYS), DAYS, days.append)
    return Log(join([day.events for day in days])), days[-1]


def sample_day() -> Day:
    return _listening()[1]


@dataclass(frozen=True)
class Bench:
    """A week of listening to train on, and two more days in which new tracks are released."""

    kind: type[Agent]
    settings: Mapping[str, Any] = field(default_factory=dict)
    budget: float = 0.01

    @property
    def world(self) -> BaseWorld:
        return sample_day().world

    def catalogue(self, day: int) -> Catalogue:
        return self.world.catalogue.first(int((self.world.catalogue.released < day * DAY).sum()))

    def training(self, day: int = TRAINED_DAYS, since: int | None = None) -> Training:
        log, days = _listening()[0], None if since is None else day - since
        events, new = log.between(0, day * DAY), len(log.between((since or 0) * DAY, day * DAY))
        return Training(events, new, self.catalogue(day), day * DAY, days, True)

    def build(self, day: int | None = TRAINED_DAYS) -> Agent:
        """The agent after a warm start on the days before `day`, or before any."""
        config, catalogue = (
            self.kind.Config.model_validate(self.settings),
            self.catalogue(day if day is not None else TRAINED_DAYS),
        )
        truth = self.world if self.kind.sees_truth(config) else None
        agent = self.kind(
            config, Setup(self.world.capacity, catalogue, 10, NO_REPEAT, 0, budget=self.budget, truth=truth)
        )
        if day is not None:
            agent.learn(self.training(day))
        return agent

    def requests(self, agent: Agent, count: int = 24, day: int = DAYS) -> Requests:
        """With histories up to `day`, and every track."""
        who, histories = (
            np.arange(count),
            Histories(self.world.capacity.listeners, agent.history, NO_REPEAT),
        )
        histories.add(_listening()[0].between(0, day * DAY))
        past = histories.last(who, agent.history)
        return Requests(
            who, np.full(count, DAYS * DAY), np.zeros(count, np.int8), *past, self.world.catalogue, 10
        )


def _demand(holds: Any, otherwise: str) -> None:
    if not holds:
        raise AgentError(otherwise)


def _served(agent: Agent, requests: Requests) -> Array:
    queues = check_queues(agent.serve(requests), requests)
    _demand(all(len(set(it[it >= 0])) == (it >= 0).sum() for it in queues), "a queue repeats a track")
    check_notes(agent.propensity(requests), agent.stages(), requests)
    _demand((queues >= 0).mean() > 0.5, "it leaves most places empty")
    return queues


def is_written_as_the_service_calls_it(bench: Bench) -> None:
    if bench.kind.learn is Agent.learn:
        for name in ("train", "fit", "update"):
            _demand(not hasattr(bench.kind, name), f"nothing calls its `{name}`. The service calls `learn`")


def serves_listeners_and_tracks_that_it_has_not_trained_on(bench: Bench) -> None:
    agent = bench.build()
    for day in (0, DAYS):
        _served(agent, bench.requests(agent, day=day))


def serves_before_any_event_has_reached_it(bench: Bench) -> None:
    agent = bench.build(0)
    _served(agent, bench.requests(agent, day=0))


def follows_the_slate_and_the_tracks_of_each_request(bench: Bench) -> None:
    agent, withheld = bench.build(), np.arange(len(bench.world.catalogue)) % 4 == 0
    _served(agent, replace(bench.requests(agent), slate=25, withheld=withheld))


def draws_only_on_its_own_seed(bench: Bench) -> None:
    queues = []
    for _ in range(2):
        agent = bench.build()
        queues.append(agent.serve(bench.requests(agent)))
    _demand(
        np.array_equal(queues[0], queues[1]),
        "two agents with one seed serve differently. Use `self.rng` or `setup.seed`",
    )


def scores_a_request_alike_in_any_batch(bench: Bench) -> None:
    agent = bench.build()
    requests, candidates = (
        bench.requests(agent),
        np.tile(np.r_[:15, -15:0] % len(bench.world.catalogue), (24, 1)),
    )
    if (scores := agent.score(requests, candidates)) is not None:
        _demand(
            np.shape(scores) == candidates.shape and np.isfinite(scores).all(),
            "a score is missing or not finite",
        )
        agent.serve(requests)
        alone = np.asarray(agent.score(requests.take(slice(3, 4)), candidates[:1]))
        _demand(
            np.allclose(alone[0], scores[3], atol=2e-3),
            "a request's scores depend on the others in its batch, or on those served before",
        )


def carries_on_from_what_it_keeps(bench: Bench) -> None:
    if not keeps_state(bench.kind):
        return
    agent, twin = bench.build(), bench.build(None)
    agent.serve(bench.requests(agent))
    with tempfile.TemporaryDirectory() as folder:
        save_state(agent, Path(folder, "state"))
        load_state(twin, Path(folder, "state"))
    for training in (bench.training(DAYS, since=TRAINED_DAYS), None):
        queues = [it.serve(bench.requests(it)) for it in (agent, twin)]
        _demand(
            np.array_equal(queues[0], queues[1]),
            "a copy made from `kept` serves differently, so `kept` misses something",
        )
        if training:
            agent.learn(training)
            twin.learn(training)


CHECKS: tuple[Callable[[Bench], None], ...] = (
    is_written_as_the_service_calls_it,
    serves_listeners_and_tracks_that_it_has_not_trained_on,
    serves_before_any_event_has_reached_it,
    follows_the_slate_and_the_tracks_of_each_request,
    draws_only_on_its_own_seed,
    scores_a_request_alike_in_any_batch,
    carries_on_from_what_it_keeps,
)


def check_agent(agent: type[Agent] | str, settings: Mapping[str, Any] | None = None) -> None:
    """Run every check on an agent's class or name. Raises an `AgentError` that lists those it fails."""
    bench, failures = Bench(find_agent(agent) if isinstance(agent, str) else agent, settings or {}), []
    with threadpool_limits(1):
        for check in CHECKS:
            try:
                check(bench)
            except Exception as error:
                cause = str(error) if isinstance(error, AgentError) else f"{type(error).__name__}: {error}"
                failures.append((f"- {check.__name__.replace('_', ' ')}: {cause}", error))
    if failures:
        lines = "\n".join(line for line, _ in failures)
        raise AgentError(
            f"{bench.kind.__name__} fails {len(failures)} of {len(CHECKS)} checks:\n{lines}"
        ) from failures[0][1]
