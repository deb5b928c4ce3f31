"""`simrec new`: a commented scenario to edit, with the schema that editors read beside it."""

import json
from importlib import resources
from pathlib import Path

from simrec.errors import InputError
from simrec.scenario.schema import json_schema

SCHEMA = "simrec.schema.json"


def write_starter(name: str) -> Path:
    """Write a new scenario file and return its path. No existing file is overwritten."""
    if not name.endswith((".yaml", ".yml")):
        name += ".yaml"
    path = Path(name)
    template = resources.files("simrec.scenario").joinpath("template.yaml")
    try:
        with path.open("xb") as file:
            file.write(template.read_bytes())
        schema = path.with_name(SCHEMA)
        if not schema.exists():
            schema.write_text(json.dumps(json_schema(), indent=1))
    except FileExistsError:
        raise InputError(f"{path} already exists. Choose another name.") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    return path
