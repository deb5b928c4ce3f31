"""Every metric of one arm, day by day: for everybody, for each group of listeners and for each agent."""

import math
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from simrec.agent import Requests
from simrec.errors import AgentError
from simrec.events import DAY, Array
from simrec.metrics.convergence import Convergence
from simrec.metrics.listening import Listening
from simrec.metrics.releases import Releases
from simrec.metrics.serving import Serving
from simrec.metrics.tally import Tally
from simrec.plugins.loading import CustomMetric
from simrec.plugins.metric_names import REPORTED, known_metrics
from simrec.service.loop import Day, Loop, Seat
from simrec.world.state import GONE

EVERYBODY = ""
SESSIONS = 10  # of a newcomer, that are followed

Row = tuple[int, str, str, float]  # day, group, metric, value


class Measures:
    kept = ("rows", "releases", "convergence", "serving", "newcomers")

    def __init__(self, loop: Loop, custom: Collection[CustomMetric] = ()) -> None:
        self.custom = custom
        self.loop, world, people = loop, loop.world, loop.world.listeners
        self.cohort = (people["joined"] < world.day * DAY) & (people["status"] != GONE)
        background = (
            people["absent"]
            + world.config.speaker_background * (people["speaker"] - world.config.speaker_share)
            > 0
        )
        mainstream = people["mainstream"] > 0.5
        self.groups = {"background": background, "attentive": ~background, "mainstream": mainstream}
        self.groups |= {"niche": ~mainstream, "established": self.cohort}
        self.releases, self.convergence = Releases(world), Convergence(world, self.cohort)
        self.serving = {seat.name: Serving(seat, world) for seat in loop.seats}
        self.newcomers = np.zeros((2, SESSIONS))  # utility and plays, by session
        self.rows: list[Row] = []
        self._open_day()

    def observe(self, seat: Seat, requests: Requests, queues: Array) -> None:
        self.serving[seat.name].observe(requests, queues, self.requested)

    def add(self, day: int, group: str, values: dict[str, float]) -> None:
        self.rows += [(day, group, name, float(it)) for name, it in values.items() if not math.isnan(it)]

    def measure_day(self, day: Day) -> None:
        listening, joined = Listening(day), day.world.listeners["joined"]
        tallies = listening.tallies | self.convergence.tallies(day) | self.requested
        arrived = (joined >= 0) & (joined < (day.number + 1) * DAY)
        groups = {EVERYBODY: np.ones(len(joined), bool), **self.groups, "newcomers": arrived}
        if len(self.loop.seats) > 1:
            assigned = self.loop.traffic.assigned(day.number)
            groups |= {seat.name: assigned == number for number, seat in enumerate(self.loop.seats)}
        for group, members in groups.items():
            heads = members if group == "newcomers" else members & self.cohort
            values = {name: tally.over(members, heads) for name, tally in tallies.items()}
            self.add(
                day.number, group, values | listening.among(members) if members.any() or not group else {}
            )
            if self.custom and group:
                self.add(day.number, group, self._custom_among(day, members))
        overall = self.releases.measure_day(day) | self.convergence.structure(day)
        self.add(day.number, EVERYBODY, overall | {it.name: it(day) for it in self.custom})
        for seat in self.loop.seats:
            own = seat.trainer.diagnostics() | self.serving[seat.name].measure_day()
            reported = seat.agent.diagnostics()
            if taken := set(reported) & (set(known_metrics()) - REPORTED):
                raise AgentError(
                    f"agent {seat.learner.agent}: its diagnostic '{min(taken)}' has a metric's name"
                )
            self.add(day.number, self.group_of(seat), own | reported)
        self._follow_newcomers(day, arrived)
        self._open_day()

    def group_of(self, seat: Seat) -> str:
        return seat.name if len(self.loop.seats) > 1 else EVERYBODY

    def curves(self) -> list[tuple[str, int, float]]:
        """Rows of curve, x and value, with x counting from 1."""
        utility, plays = self.newcomers
        curves = self.releases.curves() | {"utility_by_session": utility / np.where(plays, plays, np.nan)}
        curves["warm_start_loss"] = np.array(self.loop.seats[-1].agent.inner.learning_curve)
        return [
            (name, x, float(value))
            for name, values in curves.items()
            for x, value in enumerate(values, start=1)
            if not math.isnan(value)
        ]

    def _custom_among(self, day: Day, members: Array) -> dict[str, float]:
        theirs = members[day.events["listener"]]
        part = replace(day, events=day.events[theirs], felt=day.felt[theirs])
        return {} if part.events["organic"].all() else {it.name: it(part) for it in self.custom}

    def _open_day(self) -> None:
        self.requested = {name: Tally(*np.zeros((2, len(self.cohort)))) for name in ("empty_share", "regret")}

    def _follow_newcomers(self, day: Day, arrived: Array) -> None:
        events = day.events
        early = arrived[events["listener"]] & ~events["organic"] & (events["session"] < SESSIONS)
        for row, weights in enumerate((day.felt["utility"][early], None)):
            self.newcomers[row] += np.bincount(events["session"][early], weights, SESSIONS)
