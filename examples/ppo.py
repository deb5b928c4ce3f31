"""Train Stable-Baselines3's PPO on single listeners, then enter it in a study: python examples/ppo.py"""

import sys
from functools import partial

import gymnasium
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

import simrec

STEPS = int(sys.argv[1]) if len(sys.argv) > 1 else 300_000


def listener(catalogue_seed: int) -> gymnasium.Env:
    """Return one listener's environment, whose action is a taste and not a list of tracks."""
    env = gymnasium.make("simrec/Listener-v0", tracks=1000, catalogue_seed=catalogue_seed)
    return simrec.TasteAction(env)


torch.set_num_threads(1)
# A catalogue for each copy, so that the policy learns to follow tastes and not where one world's hits are.
copies = DummyVecEnv([partial(listener, catalogue_seed=seed) for seed in range(100, 132)])
envs = VecNormalize(copies, norm_obs=False)
model = PPO(
    "MultiInputPolicy",
    envs,
    n_steps=128,
    batch_size=512,
    gamma=0.5,
    learning_rate=1e-3,
    seed=0,
    device="cpu",
    policy_kwargs={"log_std_init": -1.5},
)
model.learn(STEPS)


class Ppo(simrec.PolicyAgent):
    def act(self, observation: dict[str, simrec.Array]) -> simrec.Array:
        actions, _ = model.predict(observation, deterministic=True)
        return actions


scenario = {
    "name": "ppo",
    "question": "Does a policy trained on single listeners beat random in a whole service?",
    "days": 3,
    "seeds": 5,
    "world": {"listeners": 500, "tracks": 1000},
    "arms": {"random": {"agent": "random"}, "ppo": {"agent": Ppo}},
}
study = simrec.run(scenario, workers=1)
headline = study.summary.query("metric in ['true_utility', 'listening_minutes', 'skip_rate']")
print(headline.round(3).to_string())
print(study.report_path)
