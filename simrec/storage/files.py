"""Where things are in a run folder, and how they get there whole."""

import itertools
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

from simrec.errors import InputError, StorageError

DATA = "world_data.npz"
WORK = "work"  # holds each job's result, and the state of those that have not finished


def events_folder(arm: str | None, seed: int, point: int | None) -> Path:
    """Within the run folder. None stands for the warm-up, and for the one point of a study with no sweep."""
    top = Path("warmup" if arm is None else "events", "" if point is None else f"point={point}")
    return top / ("" if arm is None else f"arm={quote(arm, safe='')}") / f"seed={seed}"


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """A temporary path that becomes `path` once it is written, so that the file is whole or absent."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield partial
        partial.replace(path)
    except OSError as error:
        raise StorageError(f"{path} could not be written: {error.strerror or error}.") from None
    finally:
        if partial.exists():
            partial.unlink()


def claim(out: Path | None, name: str, first_file: str, text: str) -> Path:
    """Take an unused folder by writing its first file: `out`, or else the first free `runs/NAME-N`."""
    stem = re.sub(r"[^\w-]+", "_", name)[:50]
    for folder in [out] if out else (Path("runs", f"{stem}-{number}") for number in itertools.count(1)):
        try:
            folder.mkdir(parents=True, exist_ok=True)
            if not any(folder.iterdir()):
                (folder / first_file).touch(exist_ok=False)
                break
        except FileExistsError:
            continue
        except OSError as error:
            raise InputError(f"{folder}: {error.strerror}.") from None
    else:
        raise InputError(f"{out}: already in use, and no run overwrites another. Name a new or empty folder.")
    with whole_file(folder / first_file) as path:
        path.write_text(text, encoding="utf-8")
    return folder
