"""Artists who react to how much they are heard. All three reactions are off by default."""

import numpy as np

from simrec.events import Array
from simrec.streams import Stream, generator
from simrec.world.config import WorldConfig


def react(config: WorldConfig, seed: int, day: int, artists: Array, tracks: Array) -> None:
    """Update each artist's output and style from the recent plays of their tracks."""
    plays = np.bincount(tracks["artist"], tracks["recent_plays"], len(artists))
    if not plays.any():
        return
    # 1 for an artist with the mean number of plays; never 0, so that an unheard artist may still release.
    exposure = (plays + 1) / (plays.mean() + 1)
    draws = generator(seed, Stream.ARTISTS_QUITTING, day).random(len(artists))
    quitting = draws < config.artist_quitting * np.maximum(1 - exposure, 0)
    artists["retired"] |= quitting
    artists["drive"] = exposure**config.artist_encouragement

    if config.artist_conformity:
        heard = np.zeros((config.genres, tracks["style"].shape[1]))
        np.add.at(heard, tracks["genre"], tracks["recent_plays"][:, None] * tracks["style"])
        fashion = heard / np.maximum(np.linalg.norm(heard, axis=1, keepdims=True), 1e-9)
        step = config.artist_conformity / (1 + exposure)[:, None]
        style = artists["style"] + step * fashion[artists["genre"]]
        artists["style"] = style / np.linalg.norm(style, axis=1, keepdims=True)
