"""The neural agents on catalogues whose content is missing, partial or of another width."""

import numpy as np
import pytest

from simrec import DAY, Capacity, Catalogue, Setup, Training, blank
from simrec_agents import Sona, Windows
from simrec_agents.shared.pair_features import PAIR_NAMES, pair_features

TRACKS, GROUPS, LISTENERS, SESSIONS, PLAYS = 120, 4, 30, 8, 8
GROUP = np.arange(TRACKS) % GROUPS


def sona_on(content, one_session_a_play=False):
    """Trains Sona on a log in which each session stays within one group of tracks."""
    rng = np.random.default_rng(0)
    events = blank((SESSIONS, PLAYS, LISTENERS))
    groups = rng.integers(GROUPS, size=(1 if one_session_a_play else SESSIONS, 1, LISTENERS))
    events["track"] = groups + GROUPS * rng.integers(TRACKS // GROUPS, size=events.shape)
    session, play, events["listener"] = np.indices(events.shape)
    events["session"] = session * PLAYS + play if one_session_a_play else session
    events["time"] = session * DAY + play * 200
    catalogue = Catalogue(
        artist=np.arange(TRACKS),
        genre=np.zeros(TRACKS, int),
        duration=np.full(TRACKS, np.nan),
        released=np.zeros(TRACKS),
        content=content.astype(np.float32),
    )
    no_budget = {"warm_start": 0, "per_day": 0}
    ids_only = {"training": no_budget, "teacher": {"pretraining": no_budget, "training": no_budget}}
    config = Sona.Config.model_validate(ids_only | {"ids": {"codes": 16}, "feature_history": 64})
    agent = Sona(config, Setup(Capacity(LISTENERS, TRACKS, TRACKS, 1), catalogue, 10, 0, seed=0, budget=0.3))
    agent.learn(Training(events.ravel(), events.size, catalogue, SESSIONS * DAY, days=None))
    return agent


def purity(agent):
    """The share of tracks that belong to the largest group under their first code."""
    counts = np.zeros((agent.codes, GROUPS))
    np.add.at(counts, (agent.trie.codes[:, 0], GROUP), 1)
    return counts.max(1).sum() / TRACKS


TRUE_CONTENT = np.eye(GROUPS)[GROUP] + 0.1 * np.random.default_rng(1).standard_normal((TRACKS, GROUPS))


@pytest.mark.parametrize(
    "content",
    [np.ones((TRACKS, 1)), np.zeros((TRACKS, 1)), TRUE_CONTENT * (GROUP < 2)[:, None]],
    ids=["all alike", "all unknown", "two groups unknown"],
)
@pytest.mark.parametrize("one_session_a_play", [False, True])
def test_ids_tell_apart_the_groups_that_are_heard_together(content, one_session_a_play):
    agent = sona_on(content, one_session_a_play)
    assert purity(agent) > 0.95
    assert agent.trie.collisions() < 0.5


def test_co_listening_stands_in_only_where_content_is_missing():
    known = np.arange(TRACKS) < 50
    stand_ins = sona_on(TRUE_CONTENT * known[:, None]).refiner.stand_ins
    np.testing.assert_array_equal(stand_ins.any(1), ~known)
    assert not sona_on(TRUE_CONTENT).refiner.stand_ins.any()


@pytest.mark.parametrize("width", [1, 5, 24])
def test_pair_features_read_a_style_of_any_width(bench, width):
    made = bench("cascade", budget=0, style_width=width)
    agent = made.build()
    requests = made.requests(agent, 8)
    agent.serve(requests)
    windows = Windows.of(requests)
    candidates = np.tile(np.arange(6), (8, 1, 1))
    found = pair_features(windows, candidates, agent.tracks)[
        :, 0, :, PAIR_NAMES.index("history.similar.plays")
    ]
    style = agent.tracks.style
    assert style.shape[1] == width
    assert found.any()
    for history, values in zip(requests.history, found, strict=True):
        heard, counts = np.unique(history["track"][history["track"] >= 0], return_counts=True)
        weights = np.array([(np.arange(1, count + 1) ** -0.5).sum() for count in counts])
        likeness = (style[:6] @ style[heard].T).clip(0) ** 3 * (heard != np.arange(6)[:, None])
        expected = np.sqrt(likeness @ weights * 4 / (weights.sum() + 3))
        np.testing.assert_allclose(values, expected, atol=1e-4)
