"""The options that several commands take, and how their values are read."""

from pathlib import Path
from typing import Annotated

import typer

from simrec.errors import InputError

Folder = Annotated[Path | None, typer.Option(help="A new or empty folder. By default runs/NAME-N.")]
Workers = Annotated[int | None, typer.Option(min=1, help="Processes to use. By default one per core.")]
Device = Annotated[str, typer.Option(help="Where the neural agents run: cpu or cuda.")]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Replace a setting, as in world.tracks=500."),
]
ScenarioName = Annotated[str, typer.Argument(help="A YAML file, or a name from `simrec list`.")]
Quick = Annotated[bool, typer.Option("--quick", help="Shrink the study to a preview.")]
Seeds = Annotated[int | None, typer.Option(min=1, help="Number of seeds.")]
PluginFiles = Annotated[
    list[Path] | None, typer.Option(metavar="FILE.py", help="Your own agents and metrics.")
]
EventsFile = Annotated[Path, typer.Argument(help="A log written by `simrec import`.")]


def parse_pairs(items: list[str] | None, option: str) -> dict[str, str]:
    for item in items or []:
        if "=" not in item:
            raise InputError(f"{option} {item}: should have the form KEY=VALUE.")
    return {key.strip(): value for key, value in (item.split("=", 1) for item in items or [])}


def parse_overrides(items: list[str] | None) -> dict[str, object]:
    from simrec.storage.yaml_file import parse_yaml

    def read(key: str, text: str) -> object:
        """Only a group, a list, a quotation or null is YAML. Anything else is the text as typed."""
        structured = text.strip() in ("", "null") or text.lstrip()[0] in "{[\"'"
        return parse_yaml(text, f"--set {key}")[0] if structured else text.strip()

    return {key: read(key, text) for key, text in parse_pairs(items, "--set").items()}
