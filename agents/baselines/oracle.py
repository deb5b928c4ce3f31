"""`oracle`: greedy on the hidden utility at the time of the request. A reference, not a bound."""

import numpy as np

from simrec import Agent, AgentError, Array, Estimate, Requests, Settings, Workload

SECONDS_PER_UTILITY = 1e-8  # measured


class Oracle(Agent):
    """Serves the tracks that the listener would enjoy most right now."""

    kept = ()
    replays = False
    history = 0

    @classmethod
    def sees_truth(cls, config: Settings) -> bool:
        return True

    @classmethod
    def estimate_resources(cls, config: Settings, workload: Workload) -> Estimate:
        return Estimate(
            working_bytes=workload.score_bytes, request_seconds=SECONDS_PER_UTILITY * workload.tracks
        )

    def serve(self, requests: Requests) -> Array:
        if self.setup.truth is None:
            raise AgentError("it needs the hidden truth, which only a simulated world has")
        queues = []
        for _, part in requests.batches():
            utility = self.setup.truth.utility(part.listener)
            queues.append(part.best(utility))
        return np.vstack(queues)
