"""What every agent owes the service."""

import numpy as np
import pytest

import simrec
from simrec import DAY
from simrec.agent import agent_names, find_agent

VARIANTS = [
    *((name, {}) for name in agent_names()),
    ("cascade", {"ranker": "teacher"}),
    ("mobius", {"retrieval": "ann"}),
    ("mobius", {"retrieval": "opq", "bad_cases": "none"}),
    (
        "sona",
        {
            "encoder": {"compress": True, "causal": False, "layers": 2},
            "training": {"batch": 8, "warm_start": 4000},
        },
    ),
    ("sona", {"ranker": "teacher", "fresh_candidates": 5, "ids": {"refresh": True}}),
]
each_variant = pytest.mark.parametrize(
    ("name", "settings"), VARIANTS, ids=[f"{n}{s or ''}" for n, s in VARIANTS]
)


def assert_allowed(queues, requests, full=True):
    assert queues.shape == (len(requests), requests.slate)
    assert queues.max() < len(requests.catalogue)
    assert queues.min() >= (0 if full else -1)
    for queue, recent in zip(queues, requests.recent, strict=True):
        served = queue[queue >= 0]
        assert len(set(served) - set(recent)) == len(served)


@each_variant
def test_serves_full_queues_of_released_tracks_with_and_without_history(bench, name, settings):
    agent = bench.build(name, **settings)
    for history in (True, False):
        requests = bench.requests(agent, history=history, catalogue=bench.world.catalogue)
        assert_allowed(agent.serve(requests), requests, full=name != "radio")


@each_variant
def test_serves_before_any_event_has_reached_it(bench, name, settings):
    agent = bench.build(name, learn=False, **settings)
    requests = bench.requests(agent, history=False, catalogue=bench.world.catalogue)
    assert_allowed(agent.serve(requests), requests)


@each_variant
def test_copes_with_tracks_that_it_has_never_seen(bench, name, settings):
    agent = bench.build(name, **settings)
    requests = bench.requests(agent, catalogue=bench.world.catalogue)
    unseen = np.arange(len(bench.known), len(bench.world.catalogue))
    latest = requests.history["track"][:, -1:]
    latest[latest >= 0] = unseen[0]
    assert_allowed(agent.serve(requests), requests, full=name != "radio")
    scores = agent.score(requests, np.tile(unseen, (len(requests), 1)))
    assert scores is None or np.isfinite(scores).all()


@each_variant
@pytest.mark.parametrize("tracks", [1, 12])
def test_leaves_places_empty_when_too_few_tracks_are_allowed(tiny, tmp_path, name, settings, tracks):
    world = {"listeners": 10, "tracks": tracks, "releases_per_day": 0}
    content = tiny(arms={"a": {"agent": name, "settings": settings}}, seeds=1, days=1, world=world)
    content["service"] = {"budget": 0.004}
    study = simrec.run(content, tmp_path, progress=False, report=False)
    assert not study.info["failures"]
    assert study.summary.set_index("metric").loc["empty_share", "mean"] > 0.3


@pytest.mark.parametrize("name", agent_names())
def test_another_future_changes_nothing_in_the_past(tiny, tmp_path, name, monkeypatch):
    """Tastes flip on the second day. Whoever saw that coming would serve the first differently."""
    from simrec.world.world import World

    def run(folder):
        return simrec.run(tiny(name, seeds=1), tmp_path / folder, progress=False, report=False).events(name)

    def shocked(world, day):
        begin_day(world, day)
        if day == 1:
            world.listeners["interests"] *= -1

    calm, begin_day = run("calm"), World.begin_day
    monkeypatch.setattr(World, "begin_day", shocked)
    shaken = run("shaken")
    assert calm[calm["time"] < DAY].equals(shaken[shaken["time"] < DAY])
    assert not calm.equals(shaken)


@pytest.mark.parametrize("name", ["als", "itemknn", "cascade", "mobius", "sona"])
def test_a_request_is_scored_the_same_whoever_else_is_in_the_batch(bench, name):
    agent = bench.build(name)
    requests, candidates = bench.requests(agent), np.tile(np.arange(30), (24, 1))
    alone = agent.score(requests.take(slice(3, 4)), candidates[:1])
    np.testing.assert_allclose(alone[0], agent.score(requests, candidates)[3], atol=2e-3)


def test_only_the_oracle_is_given_the_truth():
    assert [name for name in agent_names() if find_agent(name).sees_truth] == ["oracle"]


@pytest.mark.parametrize("name", ["als", "itemknn", "cascade", "mobius", "sona"])
def test_learns_to_serve_regular_listeners_what_suits_them(bench, name):
    """Whether it beats the baselines takes a full-size world, and is in `test_full_size`."""
    agent = bench.build(name, budget=0.15)
    regulars = np.flatnonzero(np.bincount(bench.events["listener"])[:150] >= 100)
    queues, utility = agent.serve(bench.requests(agent, 150).take(regulars)), bench.world.utility(regulars)
    own, anybodys = np.take_along_axis(utility, queues, 1).mean(), utility[:, queues].mean()
    assert own > anybodys + 0.1
    assert own > utility.mean() + 0.5


@pytest.mark.parametrize("name", ["cascade", "mobius", "sona"])
def test_the_workstation_preset_trains_and_serves(bench, name):
    agent = bench.build(name, budget=0.0021, size="workstation")
    requests = bench.requests(agent, 4)
    assert_allowed(agent.serve(requests), requests)


@pytest.mark.parametrize("name", ["cascade", "mobius", "sona"])
@pytest.mark.parametrize("size", ["workstation", "paper"])
def test_a_preset_is_larger_and_yields_to_settings_beside_it(name, size):
    config = find_agent(name).Config
    large = config.model_validate({"size": size, "training": {"per_day": 7}})
    assert large.training.warm_start > config().training.warm_start
    assert large.training.per_day == 7
