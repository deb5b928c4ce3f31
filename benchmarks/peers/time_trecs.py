"""T-RECS's closed loop with ALS, retrained after every five slates."""

import sys
import warnings

import numpy as np
from stopwatch import SLATE, best_rate
from trecs.components import Users
from trecs.models import ImplicitMF, recommender

STEPS = 5
warnings.simplefilter("ignore")
recommender.tqdm = lambda steps, **_: steps
users = int(sys.argv[1])
items = int(sys.argv[2])
rng = np.random.default_rng(0)
model = ImplicitMF(
    actual_user_representation=Users(rng.normal(size=(users, 10)), seed=0),
    actual_item_representation=rng.normal(size=(10, items)),
    num_items_per_iter=SLATE,
    seed=0,
)
model.startup_and_train(2)


def work():
    model.run(STEPS)
    model.train()
    return dict.fromkeys(("requests", "decisions"), STEPS * users)


best_rate(work)
