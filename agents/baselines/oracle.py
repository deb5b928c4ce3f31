"""`oracle`: greedy on the hidden utility at the time of the request. A reference, not a bound."""

from simrec import Agent, AgentError, Array, Requests


class Oracle(Agent):
    sees_truth = True

    def serve(self, requests: Requests) -> Array:
        if self.setup.truth is None:
            raise AgentError("it needs the hidden truth, which only a simulated world has")
        return requests.best(self.setup.truth(requests.listener))
