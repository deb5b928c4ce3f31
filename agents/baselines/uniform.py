"""`random`: any allowed track, each as likely as another."""

import numpy as np

from simrec import Agent, Array, Requests


class Random(Agent):
    def serve(self, requests: Requests) -> Array:
        # Enough distinct draws that a full queue is left whichever of them are recent.
        tracks = len(requests.catalogue)
        draws = min(requests.slate + requests.recent.shape[1], tracks)
        candidates = np.stack([self.rng.choice(tracks, draws, replace=False) for _ in range(len(requests))])
        return requests.first(candidates)

    def propensity(self, requests: Requests) -> Array:
        recent = np.sort(requests.recent, axis=1)
        barred = (np.diff(recent, axis=1, prepend=-1) > 0).sum(1, keepdims=True)
        return np.broadcast_to(
            1 / np.maximum(len(requests.catalogue) - barred, 1), (len(requests), requests.slate)
        )
