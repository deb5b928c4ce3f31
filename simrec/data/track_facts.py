"""What an imported log says of its tracks and friendships, as arrays with the gaps marked."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse

from simrec.data.importing import ImportedLog
from simrec.events import Array

UNKNOWN = -1


class TrackFacts(NamedTuple):
    """The artist, genre, length and embedding of each track, as far as the log has them."""

    artist: Array  # [tracks], UNKNOWN where unknown
    genre: Array  # [tracks], UNKNOWN where unknown
    duration: Array  # [tracks], NaN where unknown
    embedding: Array  # [tracks, dimensions], zeros where unknown; no dimensions if the log has none

    def artists(self) -> Array:
        """Return dense artist ids [tracks], where a track of unknown artist has an artist of its own."""
        unused_ids = self.artist.max() + 1 + np.arange(len(self.artist))
        artist = np.where(self.artist == UNKNOWN, unused_ids, self.artist)
        return dense_ids(artist)

    def genres(self) -> Array:
        """Return dense genre ids [tracks], where the tracks of unknown genre share one."""
        return dense_ids(self.genre)

    def take(self, tracks: Array) -> "TrackFacts":
        """Return the facts of these tracks, in this order."""
        return TrackFacts(*(column[tracks] for column in self))


def dense_ids(ids: Array) -> Array:
    """Renumber ids from 0 without gaps, keeping their order."""
    return np.unique_inverse(ids).inverse_indices


def listener_count(log: ImportedLog) -> int:
    """Return the number of listeners in a log."""
    return len(log.listeners) if log.listeners else _id_count(log.events["listener"])


def track_count(log: ImportedLog) -> int:
    """Return the number of tracks in a log."""
    return len(log.tracks) if log.tracks else _id_count(log.events["track"])


def _id_count(ids: pa.ChunkedArray) -> int:
    return int(ids.to_numpy().max(initial=-1)) + 1


def track_facts(log: ImportedLog) -> TrackFacts:
    """Read a log's table of tracks. Without one, everything is unknown."""
    if log.tracks is None:
        tracks = track_count(log)
        return TrackFacts(
            artist=np.full(tracks, UNKNOWN),
            genre=np.full(tracks, UNKNOWN),
            duration=np.full(tracks, np.nan),
            embedding=np.zeros((tracks, 0)),
        )
    return TrackFacts(
        artist=log.tracks["artist"].fill_null(UNKNOWN).to_numpy(),
        genre=log.tracks["genre"].fill_null(UNKNOWN).to_numpy(),
        duration=log.tracks["duration"].to_numpy(),
        embedding=_embedding_matrix(log.tracks["embedding"].combine_chunks()),
    )


def _embedding_matrix(vectors: pa.ListArray) -> Array:
    is_known = vectors.is_valid().to_numpy(zero_copy_only=False)
    known = is_known.sum()
    values = vectors.flatten().to_numpy()
    dimensions = len(values) // max(known, 1)
    matrix = np.zeros((len(vectors), dimensions), np.float32)
    matrix[is_known] = values.reshape(known, dimensions)
    return matrix


def friend_pairs(friends: pa.Table | None) -> Array:
    """Return the friendships as [friendships, 2] listener ids. Each stands twice, once from either side."""
    if not friends:
        return np.zeros((0, 2), int)
    return np.column_stack([friends["listener"].to_numpy(), friends["friend"].to_numpy()])


def friend_matrix(log: ImportedLog) -> sparse.csr_array | None:
    """Return who is friends with whom as [listeners, listeners], or None if the log has no friendships."""
    pairs = friend_pairs(log.friends)
    if not len(pairs):
        return None
    listeners = listener_count(log)
    links = np.ones(len(pairs), bool)
    return sparse.csr_array((links, tuple(pairs.T)), shape=(listeners, listeners))
