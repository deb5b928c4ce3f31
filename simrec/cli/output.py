"""How commands write to the terminal."""

import re
from collections.abc import Iterable
from contextlib import AbstractContextManager

import typer


def spinner(label: str) -> AbstractContextManager[object]:
    from rich.console import Console

    return Console(stderr=True).status(label)


def print_lines(lines: Iterable[str]) -> None:
    typer.echo("\n".join(lines))


def printable(text: str) -> str:
    """A message may quote someone's file, which must not reach the terminal as a command."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "?", text)
