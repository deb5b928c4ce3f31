"""What the readers of Parquet, text and JSON files have in common."""

from __future__ import annotations

import codecs
import io
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from simrec.data.importing.layouts import Layout
from simrec.data.importing.report import FileReport
from simrec.data.importing.workspace import Workspace
from simrec.errors import InputError

_CHUNK = 1 << 20  # characters
_OPENING = 1 << 16  # characters
_ENCODING_ADVICE = "Give the encoding of a text file with --encoding, such as cp1252 or utf-16."


@dataclass
class Source:
    """One file, opened. Its columns go by place, c0, c1 and so on, which keeps their names out of the SQL."""

    names: list[str]
    types: list[str]
    relation: str  # what follows FROM
    layout: Layout
    has_header_line: bool = False
    is_slow_to_scan: bool = False

    def account(self, work: Workspace, rows: int, report: FileReport) -> None:
        """Count whatever the file holds beyond the `rows` that a scan of the relation gave."""


@dataclass(frozen=True)
class TextCopy:
    """A scratch copy of a text file: uncompressed, in UTF-8, and with one kind of line ending."""

    original: Path
    path: Path
    opening: str
    lines: int

    def blank_lines(self) -> int:
        """Return how many lines hold nothing but white space."""
        with self.path.open("rb") as file:
            return sum(line.isspace() for line in file)


def copy_text(work: Workspace, path: Path, encoding: str) -> TextCopy:
    """Decode a file into the scratch folder, since DuckDB itself reads few encodings."""
    copy = work.folder / work.new_name("text")
    compression = "gzip" if path.suffix.lower() == ".gz" else "detect"
    try:
        codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
        with (
            io.TextIOWrapper(pa.input_stream(path, compression), encoding=codec) as text,
            copy.open("w", encoding="utf-8", newline="\n") as out,
        ):
            opening = text.read(_OPENING).removeprefix("\ufeff")
            chunk = opening
            line_ends = 0
            last_letter = "\n"
            while chunk:
                out.write(chunk)
                line_ends += chunk.count("\n")
                last_letter = chunk[-1]
                chunk = text.read(_CHUNK)
    except LookupError as error:
        raise InputError(f"--encoding {encoding} is not a text encoding. {_ENCODING_ADVICE}") from error
    except UnicodeError as error:
        raise _wrong_encoding(path, encoding) from error
    if "\0" in opening.partition("\n")[0][:4]:
        raise _wrong_encoding(path, encoding)
    if not opening.strip():
        raise InputError(f"{path.name} is empty.")
    lines = line_ends if last_letter == "\n" else line_ends + 1
    return TextCopy(path, copy, opening, lines)


def _wrong_encoding(path: Path, encoding: str) -> InputError:
    return InputError(
        f"{path.name} is neither Parquet nor {encoding.upper()} text. {_ENCODING_ADVICE} "
        "Unpack an archive first, and save a spreadsheet as CSV."
    )
