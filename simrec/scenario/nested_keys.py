"""Reading and writing one value in a scenario's nested content, by a key such as `("world", "tracks")`."""

from typing import Any

from simrec.errors import InputError


def get_nested(content: Any, key: tuple[str, ...]) -> Any:
    """Return a nested value, or None if there is none."""
    for name in key:
        if not isinstance(content, dict):
            return None
        content = content.get(name)
    return content


def set_nested(content: dict[str, Any], key: tuple[str, ...], value: Any) -> None:
    """Set a nested value, making the groups on the way to it."""
    *parents, name = key
    for parent in parents:
        if content.get(parent) is None:
            content[parent] = {}
        content = content[parent]
        if not isinstance(content, dict):
            raise InputError(f"'{parent}' is a single value and has no settings inside it")
    content[name] = value
