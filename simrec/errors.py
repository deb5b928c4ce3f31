"""Errors whose message is meant for the user. The command line prints them without a traceback."""

import difflib
import re
import traceback
from collections.abc import Iterable
from pathlib import Path

CONTROL_CHARACTERS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")  # all but the line break


class SimrecError(Exception):
    """Something that the user can put right."""


class InputError(SimrecError, ValueError):
    """A scenario, a log, a folder or an option can't be used."""


class DamagedFile(InputError):
    """A file of a run folder is missing, cut short or unreadable."""

    def __init__(self, path: Path, problem: str = "") -> None:
        super().__init__(path, problem or ("is cut short or damaged" if path.exists() else "is missing"))

    def __str__(self) -> str:
        path, problem = self.args
        return f"{path} {problem}."


class AgentError(SimrecError):
    """An agent broke its contract."""


class MetricError(SimrecError):
    """A custom metric failed, or gave something other than a number."""


class StorageError(SimrecError):
    """A file could not be written, as when the disk is full."""


class ArmFailed(UserWarning):
    """A study finished without one of its arms."""


def nearest(word: str, choices: Iterable[str]) -> str:
    """Return a sentence that names the valid choice closest to `word`, or else all of them."""
    valid = sorted(choices)
    close = difflib.get_close_matches(word.lower(), valid, n=1, cutoff=0.5)
    return f"Did you mean '{close[0]}'?" if close else f"Choose from: {', '.join(valid) or 'nothing'}."


def with_traceback(error: BaseException) -> str:
    """Describe an error and where it was raised on one line, followed by its traceback."""
    frames = traceback.extract_tb(error.__traceback__)
    # The deepest frame outside the installed libraries is the one that its author can mend.
    frame = next((it for it in reversed(frames) if "site-packages" not in it.filename), frames[-1])
    place = f"{Path(frame.filename).name}, line {frame.lineno}"
    headline = f"{type(error).__name__}: {' '.join(str(error).split())} ({place})"
    return "\n".join([headline, "".join(traceback.format_exception(error))])


def printable(text: str) -> str:
    """Return `text` with its control characters spelled out, as Python writes them in a string.

    A message may quote someone's file, which must not reach the terminal as a command.
    """
    return CONTROL_CHARACTERS.sub(lambda found: spelled_out(found[0]), text)


def spelled_out(characters: str) -> str:
    """Return characters as Python's escapes for them."""
    return characters.encode("unicode_escape").decode("ascii")


def refuse_existing(*paths: Path) -> None:
    """Stop before an output would overwrite something."""
    for path in paths:
        if path.exists() or path.is_symlink():
            raise InputError(f"{path} already exists. Remove it, or choose another --out.")
