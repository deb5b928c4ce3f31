"""How commands write to the terminal."""

import codecs
import io
import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager

from simrec.errors import printable, spelled_out


def print_lines(lines: Iterable[str], *, err: bool = False) -> None:
    """Print `lines` as plain text, to standard error if `err` is set."""
    print(printable("\n".join(lines)), file=sys.stderr if err else sys.stdout, flush=True)


def print_error(headline: str, error: BaseException) -> None:
    """Print `headline` to standard error, and under it any notes that were added to `error`."""
    print_lines([headline, *getattr(error, "__notes__", ())], err=True)


def spinner(label: str) -> AbstractContextManager[object]:
    """Return a context in which a terminal shows `label` beside a spinner."""
    from rich.console import Console

    return Console(stderr=True).status(label)


def survive_any_encoding() -> None:
    """Keep a character that the output's encoding lacks from raising, as when Windows redirects to a file."""
    codecs.register_error("simrec", _replace_missing)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="simrec")


def _replace_missing(error: UnicodeError) -> tuple[str, int]:
    # Python's own handlers would turn a negative number into "?0.5", or bury its sign in an escape.
    assert isinstance(error, UnicodeEncodeError)
    missing = error.object[error.start : error.end]
    return spelled_out(missing.replace("\N{MINUS SIGN}", "-")), error.end
