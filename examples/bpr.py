"""Another library's model as an agent: Bayesian personalised ranking from `implicit`.

simrec run examples/my_agent.yaml --plugin examples/bpr.py --set arms.mine.agent=bpr
"""

import numpy as np
from implicit.cpu.bpr import BayesianPersonalizedRanking
from scipy import sparse

import simrec


class Bpr(simrec.Agent):
    class Config(simrec.Settings):  # an arm gives these under `settings`
        factors: simrec.Count = 32
        epochs: simrec.Count = 10

    def __init__(self, config: Config, setup: simrec.Setup) -> None:
        super().__init__(config, setup)
        # With several threads its updates race, and a seed would no longer give one result.
        self.model = BayesianPersonalizedRanking(
            factors=config.factors,
            learning_rate=0.05,
            iterations=config.epochs,
            num_threads=1,
            random_state=setup.seed,
        )

    def learn(self, training: simrec.Training) -> None:
        events = training.events[simrec.enjoyed(training.events)]
        if not len(events):
            return
        capacity = self.setup.capacity
        ones = np.ones(len(events), np.float32)
        cells = (events["listener"], events["track"])
        # implicit warns about the newer `csr_array`.
        plays = sparse.csr_matrix((ones, cells), shape=(capacity.listeners, capacity.tracks))
        self.model.fit(plays, show_progress=False)

    def serve(self, requests: simrec.Requests) -> simrec.Array:
        released = len(requests.catalogue)
        if self.model.user_factors is None:  # nothing has been enjoyed yet
            return requests.best(self.rng.random((len(requests), released)))
        listeners = self.model.user_factors[requests.listener]  # [batch, factors]
        tracks = self.model.item_factors[:released]  # [tracks, factors]
        return requests.best(listeners @ tracks.T)
