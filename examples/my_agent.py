"""An agent and a metric of your own: simrec run examples/my_agent.yaml --plugin examples/my_agent.py"""

import numpy as np

import simrec


class SameArtists(simrec.Agent):  # `same_artists` in a scenario
    history = 100  # each request carries the listener's last 100 plays
    kept = ("popularity",)  # what an interrupted run needs to carry on

    def learn(self, training: simrec.Training) -> None:
        enjoyed = training.events[simrec.enjoyed(training.events)]
        plays = np.bincount(enjoyed["track"], minlength=self.setup.capacity.tracks)
        self.popularity = np.log1p(plays)

    def serve(self, requests: simrec.Requests) -> simrec.Array:
        artist_of = requests.catalogue.artist  # [tracks]

        # Count each listener's enjoyed plays of each artist.
        rows, places = np.nonzero(simrec.enjoyed(requests.history))
        enjoyed_tracks = requests.history["track"][rows, places]
        plays = np.zeros((len(requests), self.setup.capacity.artists))
        np.add.at(plays, (rows, artist_of[enjoyed_tracks]), 1)

        fondness = np.log1p(plays[:, artist_of])  # [batch, tracks]
        popularity = self.popularity[: len(requests.catalogue)]
        return requests.best(fondness + 0.2 * popularity)


@simrec.metric(unit="share")
def unattended(day: simrec.Day) -> float:
    """Recommended plays to which nobody was paying attention."""
    recommended = ~day.events["organic"]
    attentive = day.felt["attentive"][recommended]
    return 1 - attentive.mean()
