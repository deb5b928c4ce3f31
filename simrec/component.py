"""The base of the parts that a plugin can add, other than whole agents and metrics."""

from typing import Any, ClassVar

from simrec.settings import Settings


class Component:
    """A named, replaceable part, such as a listener mechanism or a candidate source.

    A base class declares a `kind`, and says how its parts are built and called. Its subclasses in a plugin
    file, or in `plugins=[...]`, are registered under that kind by their names in snake case, so that
    `SameArtist` is `same_artist` in a scenario. `simrec.find_component` finds them.
    """

    kind: ClassVar[str]
    """What sort of part this is, such as `mechanism`. Only the base class of each sort sets it."""
    Config: ClassVar[type[Settings]] = Settings
    """The part's settings."""

    @classmethod
    def estimate_bytes(cls, config: Any, listeners: int, tracks: int) -> float:
        """Return the peak memory of its own arrays, if they are large. Only a listener model is asked."""
        return 0
