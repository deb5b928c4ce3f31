import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import simrec


def make(**sizes):
    return gymnasium.make("simrec/Service-v0", **{"listeners": 40, "tracks": 200, "slate": 4} | sizes)


def play(env, steps):
    return [env.step(env.action_space.sample() % 200)[1] for _ in range(steps)]


@pytest.mark.filterwarnings("error")
def test_passes_gymnasiums_checks():
    check_env(make().unwrapped)


def test_one_seed_gives_one_episode_and_another_seed_another():
    rewards = []
    for seed in (1, 1, 2):
        env = make()
        env.reset(seed=seed)
        env.action_space.seed(0)
        rewards.append(play(env, 20))
    assert rewards[0] == rewards[1] != rewards[2]


def test_an_episode_ends_after_the_scenarios_days_and_rewards_its_minutes(tiny):
    env = make(scenario=tiny("random"))
    env.reset(seed=0)
    total, plays, truncated = 0, 0, False
    while not truncated:
        observation, reward, _, truncated, info = env.step(env.action_space.sample() % 200)
        assert observation in env.observation_space
        total, plays = total + reward, plays + info["plays"]
    log = env.unwrapped.log.between()
    served = log[~log["organic"]]
    assert plays == len(served)
    assert total == pytest.approx((served["played"] * served["duration"]).sum() / 60, rel=1e-4)
    assert simrec.DAY < log["time"].max() < 2 * simrec.DAY


def test_unreleased_ids_are_passed_over_and_counted():
    env = make()
    observation, _ = env.reset(seed=0)
    action = np.tile([observation["tracks"], 3, -5, 4], (env.action_space.shape[0], 1))
    info = env.step(action)[4]
    assert info["passed_over"] == 2 * observation["mask"].sum()
    assert set(info["events"]["track"][~info["events"]["organic"]]) == {3, 4}


def test_an_action_of_the_wrong_shape_is_explained():
    env = make()
    env.reset(seed=0)
    with pytest.raises(simrec.InputError, match="integer array of shape"):
        env.step(np.zeros(3))


def test_a_new_environment_pickles():
    assert pickle.loads(pickle.dumps(make().unwrapped)).action_space == make().action_space
