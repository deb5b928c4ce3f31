"""`simrec evaluate`: train the agents on the start of a real log and score them on its end."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from simrec.agent import Capacity, Catalogue, Setup, Training
from simrec.analysis.statistics import interval
from simrec.data.importing import read_imported
from simrec.data.realism.reference_runs import pool
from simrec.data.track_facts import TrackFacts, listener_count, track_facts
from simrec.errors import InputError
from simrec.events import Array, Events, enjoyed, from_table
from simrec.metrics.offline import TOP, Replay, retrieval_metrics
from simrec.plugins.registry import find_agent
from simrec.running import check_device
from simrec.scenario.arms import Learner
from simrec.scenario.model import Scenario
from simrec.scenario.reading import dump_scenario, read_scenario
from simrec.scenario.service import MAX_NO_REPEAT
from simrec.storage.files import claim, whole_file
from simrec.study.workers import leaving_no_garbage

DEFAULT_AGENTS = ("popular", "itemknn", "als", "cascade", "sona")
METRICS = ("recall", "ndcg", "coverage")
SETTABLE = ("service.budget", "service.no_repeat", "threads")
TRAINED = 0.8  # share of the events
MAX_EVENTS = 10_000_000
RARELY = 0.01  # a share of repeats under which a log is taken to have none, as with ratings


@dataclass(frozen=True)
class Split:
    """Tracks are renumbered in order of first appearance, so those of the past are the catalogue."""

    past: Events
    future: Events
    catalogue: Catalogue
    capacity: Capacity
    no_repeat: int


@dataclass(frozen=True)
class Evaluation:
    folder: Path
    summary: pd.DataFrame  # as in summary.csv
    method: str

    def lines(self) -> list[str]:
        cells = self.summary.assign(
            text=[
                f"{row.mean:.4f}" + f" ({row.low:.4f} to {row.high:.4f})" * (row.high - row.low > 1e-9)
                for row in self.summary.itertuples()
            ]
        )
        table = cells.pivot_table("text", "arm", "metric", "first", sort=False).rename_axis(
            index=None, columns=None
        )
        return [self.method, "", table.to_string(), "", f"Wrote {self.folder / 'summary.csv'}"]


def evaluate(
    events: str | Path,
    agents: Sequence[str] = DEFAULT_AGENTS,
    out: str | Path | None = None,
    *,
    seeds: int = 3,
    overrides: Mapping[str, Any] | None = None,
    workers: int | None = None,
    device: str = "cpu",
) -> Evaluation:
    """`overrides` are a scenario's, as in `{"arms.als.settings.factors": 64}`."""
    check_device(device)
    split = split_log(Path(events))
    study = _settings(agents, seeds, split.no_repeat, overrides or {})
    folder = claim(None if out is None else Path(out), study.name, "settings.yaml", dump_scenario(study))
    jobs = [(arm, seed) for arm in study.arms for seed in study.seed_list]
    with pool(workers) as mapper:
        scores = dict(
            zip(jobs, mapper(partial(_score, split, study, device), *zip(*jobs, strict=True)), strict=True)
        )
    rows = [
        (arm, metric, *interval(np.array([scores[arm, seed][metric] for seed in study.seed_list])))
        for arm in study.arms
        for metric in METRICS
    ]
    summary = pd.DataFrame(rows, columns=["arm", "metric", "mean", "low", "high"])
    with whole_file(folder / "summary.csv") as path:
        summary.to_csv(path, index=False)
    spread = f"Intervals are 95%, across {seeds} seeds." if seeds > 1 else "One seed gives no interval."
    method = (
        f"Trained on {len(split.past):,} events; top {TOP} scored on the next {len(split.future):,}.\n"
        f"A listener's last {study.service.no_repeat:,} plays are not served again. {spread}"
    )
    return Evaluation(folder, summary, method)


def _settings(agents: Sequence[str], seeds: int, no_repeat: int, overrides: Mapping[str, Any]) -> Scenario:
    content = {"name": "evaluation", "seeds": seeds, "service": {"no_repeat": no_repeat}}
    study = read_scenario(content | {"arms": {name: {"agent": name} for name in agents}}, overrides)
    idle = [key for key in overrides if not key.startswith("arms.") and key not in SETTABLE]
    for name, arm in study.arms.items():
        idle += [
            f"arms.{name}.{key}"
            for key in arm.model_dump(exclude_defaults=True, exclude={"agent", "settings"})
        ]
    if idle:
        choices = f"an arm's agent and settings, or {', '.join(SETTABLE)}"
        raise InputError(f"--set {idle[0]}: an evaluation has no use for it. You can set {choices}.")
    for policy in (_policy(study, name) for name in study.arms):
        if find_agent(policy.agent).sees_truth(policy.config):
            raise InputError(f"{policy.agent} needs the hidden truth, which only a simulated world has.")
    return study


def _policy(study: Scenario, arm: str) -> Learner:
    return next(iter(study.arms[arm].members.values()))


def split_log(path: Path) -> Split:
    log = read_imported(path)
    if not log.has("time"):
        raise InputError(f"{path} has no times, so it can't be split into a past and a future.")
    events = from_table(log.events.slice(max(len(log.events) - MAX_EVENTS, 0)))
    # Events at the same moment stay on one side.
    cut = int(np.searchsorted(events["time"], events["time"][int(TRAINED * len(events))]))
    if not cut:
        raise InputError(
            f"{path}: {TRAINED:.0%} of its events have the same time, so it has no past to train on."
        )
    if not enjoyed(events[cut:]).any():
        raise InputError(
            f"{path}: every event after the split is a skip or a dislike, so there is nothing to find."
        )
    events["track"], originals = pd.factorize(events["track"])
    first = np.unique(events["track"][:cut], return_index=True)[1]
    facts = TrackFacts(*(column[originals[: len(first)]] for column in track_facts(log)))
    catalogue = Catalogue(
        facts.artists(), facts.genres(), facts.duration, events["time"][first], _content(facts)
    )
    sizes = len(catalogue), int(catalogue.artist.max()) + 1, int(catalogue.genre.max()) + 1

    past = events[:cut]
    repeats = pd.DataFrame({name: past[name] for name in ("listener", "track")}).duplicated().mean()
    longest = min(int(np.bincount(events["listener"]).max()), MAX_NO_REPEAT)
    no_repeat = longest if repeats < RARELY else Scenario.model_fields["service"].default.no_repeat
    return Split(past, events[cut:], catalogue, Capacity(listener_count(log), *sizes), no_repeat)


def _content(facts: TrackFacts) -> Array:
    """The log's embeddings, or else the genre as a one-hot vector."""
    if facts.embedding.size:
        return facts.embedding
    genres = facts.genres()
    return np.eye(genres.max() + 1, dtype=np.float32)[genres]


@leaving_no_garbage()
def _score(split: Split, study: Scenario, device: str, arm: str, seed: int) -> dict[str, float]:
    kind, no_repeat = find_agent(_policy(study, arm).agent), study.service.no_repeat
    setup = Setup(
        split.capacity, split.catalogue, TOP, no_repeat, seed, device, study.threads, study.service.budget
    )
    with threadpool_limits(study.threads):
        agent = kind(_policy(study, arm).config, setup)
        agent.learn(
            Training(split.past, len(split.past), split.catalogue, split.future["time"][0], None, True)
        )
        return retrieval_metrics(agent, Replay(split.past, split.future, split.catalogue, no_repeat))
