"""The native vector form of Listener-v0, held against Gymnasium's own vector of single environments."""

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.wrappers.vector import RecordEpisodeStatistics
from hypothesis import given, settings
from hypothesis import strategies as st

import simrec

PLACES = 3
SEEDS = st.lists(st.integers(0, 5), min_size=PLACES, max_size=PLACES)
MASKS = st.lists(st.booleans(), min_size=PLACES, max_size=PLACES).filter(any)
RESETS = st.tuples(MASKS, st.none() | SEEDS | st.just([None, 9, None]))


def make(mode="vector_entry_point", **options):
    return gymnasium.make_vec("simrec/Listener-v0", PLACES, mode, tracks=100, days=3, **options)


def history_of(envs, seeds, resets):
    """What `envs` return over some partial resets, each followed by steps."""
    envs.action_space.seed(0)
    seen = [envs.reset(seed=seeds)[0]]
    for mask, seed in resets:
        observation, info = envs.reset(seed=seed, options={"reset_mask": np.array(mask)})
        seen += [observation, info["_recent"], info["recent"][mask]]
        for _ in range(7):
            *results, info = envs.step(envs.action_space.sample())
            seen += [*results, info["recent"]]
    return tuple(seen)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(SEEDS, st.lists(RESETS, min_size=1, max_size=3), st.sampled_from([None, -1, 1, 3]))
def test_seeds_masks_and_step_limits_act_as_in_gymnasiums_own_vector(seeds, resets, limit):
    native = history_of(make(max_episode_steps=limit), seeds, resets)
    reference = history_of(make("sync", max_episode_steps=limit), seeds, resets)
    assert data_equivalence(native, reference, exact=True)


def test_one_seed_in_a_partial_reset_counts_up_as_in_gymnasium():
    resets = [([False, True, True], 40)]
    assert data_equivalence(
        history_of(make(), [1, 2, 3], resets), history_of(make("sync"), [1, 2, 3], resets)
    )


def test_one_seed_for_all_undoes_a_list_of_seeds():
    envs = make()
    first = envs.reset(seed=0)
    envs.reset(seed=np.array([1, 2, 3]))
    assert data_equivalence(envs.reset(seed=0), first, exact=True)


def test_wrappers_see_a_partial_reset():
    envs = RecordEpisodeStatistics(simrec.VectorTasteAction(make()))
    envs.reset(seed=[1, 1, 1])
    envs.step(np.ones((PLACES, 16)))
    envs.reset(options={"reset_mask": np.array([True, False, False])})
    assert envs.episode_lengths.tolist() == [0, 1, 1]


def test_nothing_works_before_every_place_has_been_reset():
    envs = make(render_mode="rgb_array")
    with pytest.raises(ResetNeeded):
        envs.step(envs.action_space.sample())
    with pytest.raises(ResetNeeded):
        simrec.VectorTasteAction(envs).step(np.ones((PLACES, 16)))
    with pytest.raises(ResetNeeded):
        envs.reset(options={"reset_mask": np.array([True, False, False])})
    with pytest.raises(ResetNeeded):
        envs.render()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"seed": [1, 2]}, "3 environments, but 2 seeds"),
        ({"seed": [1, 2, 0.5]}, "whole number"),
        ({"seed": -1}, "at least 0"),
        ({"options": {"reset_mask": np.array([0, 1, 2])}}, "boolean array"),
        ({"options": {"reset_mask": np.ones(2, bool)}}, r"shape \(3,\)"),
        ({"options": {"reset_mask": np.zeros(3, bool)}}, "at least one place"),
    ],
)
def test_a_bad_reset_is_explained(arguments, message):
    with pytest.raises(simrec.InputError, match=message):
        make().reset(**arguments)


def test_a_bad_step_limit_is_explained():
    with pytest.raises(simrec.InputError, match="max_episode_steps should be a whole number"):
        make(max_episode_steps=0)
