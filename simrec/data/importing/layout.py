"""Which files make up a log: the published data sets' own file names."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from ...errors import InputError

_TABLES = (".parquet", ".csv", ".tsv", ".dat", ".txt", ".inter")
# The file that holds the plays, best first, and its companions. Multi-event holds its own reactions.
_COMPANIONS = {
    "multi_event": ("artist_item_mapping", "embeddings"),
    "listens": ("likes", "dislikes", "artist_item_mapping", "embeddings"),
    "ratings": ("movies",),
    "user_artists": ("user_friends",),
}


@dataclass
class Layout:
    plays: Path
    reactions: dict[str, Path] = field(default_factory=dict)  # by kind: like, dislike
    tracks: list[Path] = field(default_factory=list)
    friends: Path | None = None


def find_files(log: Path) -> Layout:
    if not log.exists():
        raise InputError(f"There is no file or folder {log}.")
    plays = _plays(log) if log.is_dir() else log
    if _stem(plays) in ("likes", "dislikes", "unlikes", "undislikes"):
        raise InputError(f"{plays.name} holds reactions, not plays. Import the folder that has the listens.")
    if plays.suffix == ".inter":
        item, net = plays.with_suffix(".item"), plays.with_suffix(".net")
        return Layout(plays, tracks=[item] if item.exists() else [], friends=net if net.exists() else None)

    wanted = _COMPANIONS.get(_stem(plays), ())
    folder = plays.absolute().parent
    beside = _tables(folder) if wanted else []
    if wanted and folder.parent.name in ("flat", "sequential"):
        beside += _tables(folder.parent.parent)  # Yambda keeps track facts above flat/50m/
    found = {stem: path for path in reversed(beside) if (stem := _stem(path)) in wanted}
    reactions = {kind: found.pop(f"{kind}s") for kind in ("like", "dislike") if f"{kind}s" in found}
    friends = found.pop("user_friends", None)
    return Layout(plays, reactions, sorted(found.values()), friends)


def _plays(folder: Path) -> Path:
    tables = _tables(folder)
    named = [path for stem in _COMPANIONS for path in tables if _stem(path) == stem]
    others = [path for path in tables if path.suffix == ".inter" or _stem(path).startswith("userid-time")]
    if named or len(others or tables) == 1:
        return (named or others or tables)[0]
    held = ", ".join(path.name for path in tables) or "no table"
    raise InputError(f"Name the file to import: the folder {folder} holds {held}.")


def _tables(folder: Path) -> list[Path]:
    paths = sorted(path for path in folder.iterdir() if path.is_file() and _stem(path) != "readme")
    return [path for path in paths if path.name.lower().removesuffix(".gz").endswith(_TABLES)]


def _stem(path: Path) -> str:
    # One suffix only, so that an earlier import's `listens.tracks.parquet` isn't taken for the listens.
    return Path(path.name.lower().removesuffix(".gz")).stem
