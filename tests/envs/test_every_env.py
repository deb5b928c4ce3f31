"""What Gymnasium expects of every registered id."""

import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.wrappers import vector

import simrec

IDS = [name for name in gymnasium.registry if name.startswith("simrec/")]
OPTIONS = {"tracks": 200, "slate": 4, "scenario": {"days": 2, "world": {"listeners": 40}}}
each_id = pytest.mark.parametrize("name", IDS)


def play(env, steps=30):
    env.action_space.seed(0)
    found = []
    for _ in range(steps):
        found.append(env.step(env.action_space.sample() % 200))
        if any(found[-1][2:4]):
            env.reset()
    return found


@each_id
@pytest.mark.filterwarnings("error")
def test_passes_gymnasiums_checks(name):
    check_env(gymnasium.make(name, **OPTIONS).unwrapped)


@each_id
def test_one_seed_gives_one_episode_and_another_seed_another(name):
    env, episodes = gymnasium.make(name, **OPTIONS), []
    for seed in (1, 1, 2):
        env.reset(seed=seed)
        episodes.append(tuple(play(env)))
    assert data_equivalence(episodes[0], episodes[1], exact=True)
    assert [step[1] for step in episodes[0]] != [step[1] for step in episodes[2]]


@each_id
def test_a_copy_pickled_at_any_moment_carries_on_alike(name):
    env = pickle.loads(pickle.dumps(gymnasium.make(name, **OPTIONS)))
    env.reset(seed=0)
    play(env, 5)
    copy = pickle.loads(pickle.dumps(env))
    assert data_equivalence(tuple(play(env, 80)), tuple(play(copy, 80)), exact=True)


@pytest.mark.parametrize(
    ("name", "mode"), [*((name, "sync") for name in IDS), ("simrec/Listener-v0", "vector_entry_point")]
)
def test_the_standard_vector_wrappers_work(name, mode):
    envs = vector.RecordEpisodeStatistics(gymnasium.make_vec(name, 3, mode, **OPTIONS))
    envs = vector.DictInfoToList(
        vector.NormalizeReward(vector.NormalizeObservation(vector.FlattenObservation(envs)))
    )
    envs.reset(seed=0)
    envs.action_space.seed(0)
    episodes = []
    while len(episodes) < 4:
        observation, reward, _, _, infos = envs.step(envs.action_space.sample() % 200)
        episodes += [info["episode"] for info in infos if "episode" in info]
    assert np.isfinite(observation).all()
    assert reward.shape == (3,)
    assert max(episode["r"] for episode in episodes) > 0


@each_id
def test_a_bad_size_is_explained_in_the_environments_own_words(name):
    with pytest.raises(simrec.InputError, match=r"^tracks: should be greater"):
        gymnasium.make(name, tracks=0)


@each_id
def test_stepping_outside_an_episode_raises(name):
    env = gymnasium.make(name, **OPTIONS).unwrapped
    action = env.action_space.sample() % 200
    with pytest.raises(ResetNeeded):
        env.step(action)
    env.reset(seed=0)
    while not any(env.step(action)[2:4]):
        pass
    with pytest.raises(ResetNeeded):
        env.step(action)
    env.reset()
    assert env.step(action)


@each_id
def test_no_render_mode_renders_nothing(name):
    env = gymnasium.make(name, render_mode=None, **OPTIONS)
    env.reset(seed=0)
    assert env.render() is None
    envs = gymnasium.make_vec(name, 2, render_mode=None, **OPTIONS)
    envs.reset(seed=0)
    assert envs.render_mode is None


@each_id
def test_a_limit_on_steps_truncates(name):
    env = gymnasium.make(name, max_episode_steps=1, **OPTIONS)
    env.reset(seed=0)
    assert env.step(env.action_space.sample() % 200)[3]
    envs = gymnasium.make_vec(name, 5, max_episode_steps=1, **OPTIONS)
    envs.reset(seed=0)
    assert envs.step(envs.action_space.sample() % 200)[3].all()
