"""Which files make up a log."""

from __future__ import annotations

import re
from pathlib import Path

from simrec.data.importing.layouts import LAYOUTS, TABLE_SUFFIX, Companion, Layout, file_matches
from simrec.errors import InputError

_REACTION_FILES = "(un)?(dis)?likes" + TABLE_SUFFIX
# Where archives keep their plays: KuaiRec and KuaiRand, then ListenBrainz.
_SUBFOLDERS = ("data/*", "listens/*/*")


def find_plays(log: Path) -> list[Path]:
    """Return the file that holds the plays, or its parts. `log` is that file, or a folder."""
    if not log.exists():
        raise InputError(f"There is no file or folder {log}.")
    parts = _plays_in_folder(log) if log.is_dir() else [log]
    if file_matches(_REACTION_FILES, parts[0]):
        raise InputError(f"{parts[0].name} holds reactions, not plays. Import the folder with the listens.")
    return parts


def find_companions(plays: Path, layout: Layout) -> list[tuple[Companion, Path]]:
    """Return those of the layout's companions that exist, each with its file."""
    if not layout.companions:
        return []
    folder = plays.absolute().parent
    folders = [folder]
    if folder.parent.name in ("flat", "sequential"):
        folders.append(folder.parent.parent)  # Yambda keeps the facts about tracks above flat/50m/.
    stem = Path(plays.name.lower().removesuffix(".gz")).stem
    found = []
    for companion in layout.companions:
        pattern = companion.file.replace("STEM", re.escape(stem))
        paths = [path for place in folders for path in _files(place, "*") if file_matches(pattern, path)]
        # The same table may lie there twice, in two formats or in both folders.
        by_stem = {path.name.lower().split(".")[0]: path for path in reversed(paths)}
        found += [(companion, path) for path in sorted(by_stem.values())]
    return found


def tables_in(folder: Path) -> list[Path]:
    """Return the files of the folder that look like tables."""
    return [path for path in _files(folder, "*") if file_matches(r"(?!readme\.).*" + TABLE_SUFFIX, path)]


def _plays_in_folder(folder: Path) -> list[Path]:
    for place in ("*", *_SUBFOLDERS):
        files = _files(folder, place)
        for layout in LAYOUTS:
            matches = [path for path in files if file_matches(layout.file, path)]
            if len(matches) == 1 or (matches and layout.in_parts):
                return matches
    tables = tables_in(folder)
    if len(tables) == 1:
        return tables
    held = ", ".join(path.name for path in tables) or "no table"
    raise InputError(f"Name the file to import: the folder {folder} holds {held}.")


def _files(folder: Path, pattern: str) -> list[Path]:
    return sorted(path for path in folder.glob(pattern) if path.is_file())
