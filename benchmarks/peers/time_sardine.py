"""SARDINE's one user under random slates, without Gymnasium's wrappers."""

import sys
import tempfile

import gymnasium
import numpy as np
import sardine  # noqa: F401  (registers the environments)
from stopwatch import SLATE, best_rate

NAME = "sardine/SlateTopK-BoredInf-v0"
STEPS = 100
items = int(sys.argv[1])
rng = np.random.default_rng(0)

# It ships 1,000 items, and would write any that it drew itself into its own package.
shipped = gymnasium.make(NAME).unwrapped.item_embedd
with tempfile.NamedTemporaryFile(suffix=".npy") as file:
    np.save(file.name, np.resize(shipped, (items, shipped.shape[1])))
    env = gymnasium.make(NAME, num_items=items, env_embedds=file.name).unwrapped
env.reset(seed=0)


def work():
    for slate in rng.integers(items, size=(STEPS, SLATE)):
        terminated = env.step(slate)[2]
        if terminated:
            env.reset()
    return {"requests": STEPS, "decisions": STEPS * SLATE}


best_rate(work)
