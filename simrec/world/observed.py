"""A catalogue, tastes and friendships taken from a real log, which a world uses in place of drawn ones."""

from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from simrec.errors import InputError
from simrec.events import Array

FORMAT = 1


@dataclass(frozen=True)
class Observed:
    genre_styles: Array  # [genres, STYLE]
    style: Array  # [tracks, STYLE]
    fame: Array  # standard normal
    artist: Array  # dense from 0
    genre: Array
    duration: Array  # NaN where the log does not say
    interests: Array  # [listeners, INTERESTS, STYLE]
    friends: Array  # [pairs, 2]; empty if the log has none
    original_id: Array | None = None  # [tracks] of text: what the log called each track

    def save(self, path: Path) -> None:
        arrays = {name: array for name, array in vars(self).items() if array is not None}
        with path.open("wb") as file:
            np.savez_compressed(file, allow_pickle=False, format=FORMAT, **arrays)


def read_observed(path: str | Path) -> Observed:
    try:
        with np.load(path, allow_pickle=False) as stored:
            arrays = dict(stored)
        if (version := arrays.pop("format")) == FORMAT:
            return Observed(**arrays)
    except FileNotFoundError:
        raise InputError(f"its data file {path} is missing") from None
    except (OSError, ValueError, KeyError, TypeError, EOFError, BadZipFile) as error:
        raise InputError(f"{path} is not a file from `simrec calibrate --from-data` ({error})") from None
    raise InputError(f"{path} has format {version}, and this simrec reads {FORMAT}")
