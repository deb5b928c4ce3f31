from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simrec import DAY
from simrec.plugins.contract import Bench
from simrec.plugins.registry import find_agent
from simrec.scenario.arms import Remedies
from simrec.service.remedies import Remedied
from simrec.service.rules import check_notes, check_queues


def remedied(name, **remedies):
    bench = Bench(find_agent(name))
    agent = Remedied(name, bench.build(), Remedies(**remedies))
    agent.count(bench.training())
    return agent, bench.requests(agent, 100)


def test_exploration_logs_the_true_chance_of_every_track():
    agent, requests = remedied("popular", explore=0.4)
    offered = np.arange(len(requests.catalogue)) < 60
    requests = replace(requests.take(np.full(20_000, 1)), withheld=~offered)
    first, chance = agent.serve(requests)[:, 0], agent.propensity(requests)[:, 0]
    tracks, places, counts = np.unique(first, return_index=True, return_counts=True)
    assert set(tracks) == set(range(60)) - set(requests.recent[0])
    assert chance[places].sum() == pytest.approx(1)
    np.testing.assert_allclose(counts / len(first), chance[places], rtol=0.4)


@pytest.mark.parametrize("share", [0.1, 0.6, 1])
@pytest.mark.parametrize("tracks", [1, 6, 14])
def test_inverse_propensities_count_each_track_once_in_every_place(share, tracks):
    """With so few tracks, most draws would repeat one, so any error in avoiding that would show."""
    agent, requests = remedied("popular", explore=share)
    requests = requests.take(np.zeros(20_000, int))
    withheld = np.arange(len(requests.catalogue)) > tracks
    requests = replace(requests, withheld=withheld, recent=np.full((len(requests), 1), tracks, np.int32))
    queues = agent.serve(requests)
    weights = 1 / agent.propensity(requests)
    for place in range(min(tracks, requests.slate)):
        for track in range(tracks):
            estimates = (queues[:, place] == track) * weights[:, place]
            error = estimates.std() / np.sqrt(len(estimates))
            assert estimates.mean() == pytest.approx(1, abs=4.5 * error + 1e-9)


@given(
    remedies=st.fixed_dictionaries(
        dict.fromkeys(
            ("diversity", "exposure_penalty", "fresh_slot", "explore"), st.sampled_from([0, 0.5, 1])
        )
    ),
    offered=st.integers(0, 40),
)
def test_no_remedy_breaks_a_rule_of_the_queue(remedies, offered):
    agent, requests = remedied("popular", **remedies)
    # The newest tracks are the ones on offer, so the agent and the fresh slot want the same few.
    withheld = np.arange(len(requests.catalogue))[::-1] >= offered
    requests = replace(requests, withheld=withheld)
    queues = check_queues(agent.serve(requests), requests)
    check_notes(agent.propensity(requests), {}, requests)
    assert all(len(set(queue[queue >= 0])) == (queue >= 0).sum() for queue in queues)


def test_the_fresh_slot_serves_its_share_of_young_tracks_and_favours_those_that_went_well():
    agent, requests = remedied("popular", fresh_slot=0.2)
    queues, plain = agent.serve(requests), agent.inner.serve(requests)
    changed = queues[queues != plain]
    assert len(changed) / queues.size == pytest.approx(0.2, abs=0.04)
    assert requests.catalogue.released[changed].min() > 2 * DAY
    assert all(len(set(queue)) == 10 for queue in queues)
    assert np.isnan(agent.propensity(requests))

    agent.plays = np.full(len(agent.plays), 100)
    agent.successes = np.where(np.arange(len(agent.plays)) % 2, 90, 10)
    queues = agent.serve(requests)
    assert (queues[queues != plain] % 2).mean() > 0.85


def test_diversity_spreads_a_queue_and_keeps_its_first_track():
    def likeness(weight):
        agent, requests = remedied("als", diversity=weight)
        content = requests.catalogue.content[queues := agent.serve(requests)]
        return (content @ content.swapaxes(1, 2)).mean(), queues[:, 0]

    (plain, first), (mild, _), (strong, kept) = map(likeness, (0, 0.3, 0.8))
    assert plain > mild > strong
    np.testing.assert_array_equal(first, kept)


def test_the_exposure_penalty_moves_a_queue_to_tracks_served_less():
    counter = remedied("als", exposure_penalty=1)[0]
    agents = (remedied("als", exposure_penalty=weight) for weight in (0, 0.5, 0.9))
    plain, mild, strong = (counter.plays[agent.serve(requests)].mean() for agent, requests in agents)
    assert plain > mild > strong


@pytest.mark.parametrize("tracks", [1, 12, 300])
def test_all_remedies_together_cope_with_any_catalogue(run, tiny, tracks):
    remedies = {
        "diversity": 0.3,
        "exposure_penalty": 0.3,
        "fresh_slot": 0.3,
        "explore": 0.3,
        "inverse_propensity": 3,
    }
    world = {"listeners": 30, "tracks": tracks, "releases_per_day": 0}
    study = run(
        tiny(arms={"a": {"agent": "radio", "remedies": remedies}}, world=world, seeds=1, warmup_days=0)
    )
    assert not study.info["failures"]
    assert study.events("a").query("not organic")["propensity"].between(0, 1, "right").all()
