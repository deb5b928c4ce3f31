"""What an imported log says of its tracks and friendships, as arrays with the gaps marked."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse

from simrec.data.importing import ImportedLog
from simrec.events import Array


class TrackFacts(NamedTuple):
    artist: Array  # -1 where unknown
    genre: Array
    duration: Array  # NaN where unknown
    embedding: Array  # [tracks, dimensions], zeros where unknown; no dimensions if the log has none

    def artists(self) -> Array:
        """Dense ids, where a track of unknown artist has an artist of its own."""
        own = self.artist.max() + 1 + np.arange(len(self.artist))
        return np.unique(np.where(self.artist < 0, own, self.artist), return_inverse=True)[1]

    def genres(self) -> Array:
        """Dense ids, where the tracks of unknown genre share one."""
        return np.unique(self.genre, return_inverse=True)[1]


def count(log: ImportedLog, name: str) -> int:
    """How many of `listener` or `track` the log has."""
    side = log.listeners if name == "listener" else log.tracks
    return len(side) if side else int(log.events[name].to_numpy().max(initial=-1)) + 1


def track_facts(log: ImportedLog) -> TrackFacts:
    size = count(log, "track")
    if log.tracks is None:
        return TrackFacts(np.full(size, -1), np.full(size, -1), np.full(size, np.nan), np.zeros((size, 0)))
    vectors = log.tracks["embedding"].combine_chunks()
    known, values = vectors.is_valid().to_numpy(zero_copy_only=False), vectors.flatten().to_numpy()
    embedding = np.zeros((size, len(values) // max(known.sum(), 1)), np.float32)
    embedding[known] = values.reshape(known.sum(), embedding.shape[1])
    artist, genre = (log.tracks[name].fill_null(-1).to_numpy() for name in ("artist", "genre"))
    return TrackFacts(artist, genre, log.tracks["duration"].to_numpy(), embedding)


def friend_pairs(friends: pa.Table | None) -> Array:
    return (
        np.stack([column.to_numpy() for column in friends.columns], 1) if friends else np.zeros((0, 2), int)
    )


def friend_matrix(log: ImportedLog) -> sparse.csr_array | None:
    if not len(pairs := friend_pairs(log.friends)):
        return None
    return sparse.csr_array((np.ones(len(pairs), bool), tuple(pairs.T)), shape=(count(log, "listener"),) * 2)
