"""The records of which files the user's code read, and the check that none has changed.

A record maps a path to a digest. A path beneath a plugin's folder is stored from there, as in
`<plugin 0>/weights.npy`, so that the check follows a project that is moved or copied.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from simrec.errors import DamagedFile, InputError, SimrecError
from simrec.plugins.file_access import WRITTEN, FileDigests, named_files, text_constants
from simrec.plugins.loading import Plugins
from simrec.scenario.model import Scenario
from simrec.storage.files import WORK, file_digest, read_json, write_text

NAMED_FILES = Path(WORK, "named_files.json")


def _label(path: Path, plugin_folders: Sequence[Path]) -> str:
    for number, folder in enumerate(plugin_folders):
        if path.is_relative_to(folder):
            return f"<plugin {number}>/{path.relative_to(folder).as_posix()}"
    return str(path)


def _path(label: str, plugin_folders: Sequence[Path]) -> Path:
    for number, folder in enumerate(plugin_folders):
        if label.startswith(f"<plugin {number}>/"):
            return folder / label.partition("/")[2]
    return Path(label)


def write_inputs_record(record: Path, files: FileDigests, plugin_folders: Sequence[Path]) -> None:
    """Add files to a record. What an interrupted attempt at the same job read stays in it."""
    content = {_label(Path(path), plugin_folders): digest for path, digest in files.items()}
    with suppress(DamagedFile):
        content |= read_json(record)
    write_text(record, json.dumps(content, indent=1))


def strings_in(value: Any) -> Iterator[str]:
    """Yield the keys and the text values of nested settings."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from strings_in([*value, *value.values()])
    elif isinstance(value, list):
        for item in value:
            yield from strings_in(item)


def record_named_files(folder: Path, study: Scenario, plugins: Plugins) -> None:
    """Record the files that the plugins' code or the agents' settings name, whoever may open them."""
    loaded = plugins.loaded
    places = [*loaded.folders, Path.cwd()]
    sources = [file.source for file in plugins.files]
    helpers = [Path(path) for path, digest in loaded.files_read.items() if digest and path.endswith(".py")]
    sources += [helper.read_bytes() for helper in helpers if helper.is_file()]
    texts = [text for source in sources for text in text_constants(source)]
    paths = list(named_files(texts, [*places, *{helper.parent for helper in helpers}]))

    # A plain word among the settings is not taken for a folder.
    settings = strings_in(study.model_dump(mode="json", exclude={"world": {"data"}}))
    paths += named_files([text for text in settings if Path(text).suffix], places)
    files = {str(path): file_digest(path) for path in paths if not path.resolve().is_relative_to(folder)}
    write_inputs_record(folder / NAMED_FILES, files, loaded.folders)


def _entries(records: Sequence[Path]) -> set[tuple[str, str | None]]:
    entries: set[tuple[str, str | None]] = set()
    for record in records:
        with suppress(DamagedFile):  # the job that it belongs to will be done again
            entries.update(read_json(record).items())
    return entries


def _job_records(folder: Path) -> list[Path]:
    return list((folder / WORK).glob("*/inputs-of-*.json"))


def _inputs(entries: set[tuple[str, str | None]]) -> list[tuple[str, str | None]]:
    """Leave out the files that the user's code wrote, such as a log or a cache."""
    written = {label for label, digest in entries if digest == WRITTEN}
    return sorted((entry for entry in entries if entry[0] not in written), key=str)


def _first_changed(entries: set[tuple[str, str | None]], plugins: Plugins) -> Path | None:
    written = {_path(label, plugins.loaded.folders).resolve() for label, it in entries if it == WRITTEN}
    for label, digest in _inputs(entries):
        path = _path(label, plugins.loaded.folders)
        if path.resolve() not in written and file_digest(path) != digest:
            return path
    return None


def check_inputs_unchanged(folder: Path, plugins: Plugins) -> None:
    """Refuse to resume if a file that the user's code read, or named, is not as it was."""
    if path := _first_changed(_entries([folder / NAMED_FILES, *_job_records(folder)]), plugins):
        raise InputError(
            f"{folder}: already in use by a study whose code or data has changed since: {path} is not "
            "as it was. Put it back, or name a new or empty folder."
        )


def unchanged_inputs(folder: Path, plugins: Plugins, required: Iterable[Path]) -> FileDigests:
    """Return the files that the user's code read or named in another run, by their present paths.

    It raises an `InputError` if one has changed, or if a record is damaged or one of `required` is missing.
    """
    entries: set[tuple[str, str | None]] = set()
    for record in {folder / NAMED_FILES, *_job_records(folder), *(folder / path for path in required)}:
        entries.update(read_json(record).items())
    if path := _first_changed(entries, plugins):
        raise InputError(f"{path}, which a plugin reads, has changed.")
    written_last = sorted(entries, key=lambda entry: entry[1] == WRITTEN)
    return {str(_path(label, plugins.loaded.folders)): digest for label, digest in written_last}


def check_inputs_agree(folder: Path, plugins: Plugins) -> None:
    """Raise an error if two jobs read different contents from one path."""
    first_digests: FileDigests = {}
    for label, digest in _inputs(_entries(_job_records(folder))):
        if first_digests.setdefault(label, digest) != digest:
            raise SimrecError(
                f"{_path(label, plugins.loaded.folders)} changed during the run or differs between workers, "
                "so the results would mix its versions. Run the study again in a new folder."
            )
