"""What an agent knows of each track: its public facts, and counters of how it has been received."""

import numpy as np
import torch
from torch.nn.functional import embedding

from simrec import Array, Catalogue, Setup, Training

from .counters import COUNTERS, ORGANIC, SUMS, Counts, add_up
from .windows import FOLDS, Timelines

STYLE = 16  # dimensions to which content is reduced


def unit(vectors: Array) -> Array:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-6)


class Tracks:
    """Tables with a row for each released track, then one of zeros that the padding id -1 lands on."""

    kept = ("sums", "time", "columns")

    def __init__(self, setup: Setup, counters: bool) -> None:
        self.setup, self.use_counters = setup, counters
        self.sums = np.zeros((FOLDS, setup.capacity.tracks, SUMS), np.float32)
        content = setup.catalogue.content
        self.basis = np.zeros((content.shape[1], STYLE), np.float32)
        directions = np.linalg.eigh(content.T @ content)[1][:, ::-1][:, :STYLE]
        self.basis[:, : directions.shape[1]] = directions
        self.catalogue, self.time = setup.catalogue, float(setup.catalogue.released.max())
        self.restored()

    @property
    def columns(self) -> dict[str, Array]:
        return vars(self.catalogue)

    @columns.setter
    def columns(self, columns: dict[str, Array]) -> None:
        self.catalogue = Catalogue(**columns)

    def restored(self) -> None:
        self._describe()
        self._count()

    def __len__(self) -> int:
        return len(self.catalogue)

    def admit(self, catalogue: Catalogue) -> bool:
        """Take in new releases, and say whether there were any."""
        if len(catalogue) <= len(self.catalogue):
            return False
        self.catalogue = catalogue
        self.restored()
        return True

    def learn(self, training: Training, timelines: Timelines) -> None:
        self.time = float(training.time)
        add_up(timelines, self.time, self.sums)
        self._count()

    def counters(self, fold: int) -> torch.Tensor:
        if fold not in self._counters:
            used, shape = self.use_counters, (len(self) + 1, COUNTERS)
            self._counters[fold] = self.tensor(self.counts.counters(fold) if used else np.zeros(shape, "f4"))
        return self._counters[fold]

    def tensor(self, values: Array) -> torch.Tensor:
        return torch.from_numpy(np.ascontiguousarray(values)).to(self.setup.device, non_blocking=True)

    def look_up(self, ids: Array, *tables: torch.Tensor) -> list[torch.Tensor]:
        """Each table's rows for `ids`, with the last row for -1. It is quicker than indexing."""
        return [embedding(self.tensor(ids.astype(np.int64) % len(it)), it) for it in tables]

    def where(self, mask: Array, values: torch.Tensor) -> torch.Tensor:
        """`values[mask]`, without waiting for a GPU to say how many there are."""
        return values.flatten(0, mask.ndim - 1).index_select(0, self.tensor(np.flatnonzero(mask)))

    def _by_artist(self, values: Array) -> Array:
        """For each track, the sum of `values` [tracks, ...] over its artist's tracks."""
        artist = torch.tensor(self.catalogue.artist, dtype=torch.long)
        sums = torch.zeros(self.setup.capacity.artists, *values.shape[1:])
        return sums.index_add_(0, artist, torch.from_numpy(values))[artist].numpy()

    def _describe(self) -> None:
        catalogue = self.catalogue
        content = unit(catalogue.content @ self.basis)
        # An artist's tracks sound alike, so their mean takes some of the noise out of each.
        style = unit(content + unit(self._by_artist(content)))
        length = np.nan_to_num(np.log(catalogue.duration.clip(1) / 200))[:, None]
        self.style = _padded(style)
        self.released = np.append(catalogue.released, 0)
        self.facts = self.tensor(_padded(np.hstack([2 * style, 2 * content, length])))
        self.artist_ids = self.tensor(np.append(catalogue.artist, -1).astype(np.int64))
        ids = np.stack([np.arange(len(self)), catalogue.artist, catalogue.genre], 1)
        # What the pair features need of a track, side by side. The last column is for its rarity.
        self.identity = _padded(np.hstack([style, ids, np.zeros_like(length)], dtype=np.float32))

    def _count(self) -> None:
        self.counts, self._counters = Counts(self.sums, self.catalogue, self.time), dict[int, torch.Tensor]()
        picks = self.counts.totals[:, ORGANIC]
        self.rarity = self.identity[:, -1] = _padded((1 + picks[:, None] / (picks.mean() + 1)) ** -0.5)[:, 0]


def _padded(rows: Array) -> Array:
    return np.concatenate([rows, np.zeros_like(rows[..., :1, :])], axis=-2).astype(np.float32, copy=False)
