"""What metrics meant in earlier editions of their definitions, for the run folders that hold such numbers."""

from collections.abc import Mapping
from typing import Any

from simrec.plugins.metric_names import Metric

# Of today's definitions. A run records it as `metrics_edition`, and one that has none is of the first.
EDITION = 2

# fmt: off
_FIRST_EDITION = {
    "coverage": Metric("Coverage", "share", "Released tracks with at least one recommended play that day."),
    "gini": Metric("Gini", "0 to 1",
        "Inequality of the day's recommended plays across all released tracks. 0 is equal."),
    "gini_all": Metric("Gini of all plays", "0 to 1",
        "Inequality of the day's plays, organic ones included, across all released tracks. 0 is equal."),
    "artist_coverage": Metric("Artist coverage", "share",
        "Artists with at least one recommended play that day."),
    "artist_gini": Metric("Artist Gini", "0 to 1",
        "Inequality of the day's recommended plays across artists."),
    "homogenisation": Metric("Homogenisation", "Jaccard index",
        "Overlap of all tracks recommended so far to a listener and to the one who started nearest in taste.",
        cumulative=True),
    "error_served": Metric("Error on served tracks", "share",
        "Pairs of tracks that the model orders against a listener's hidden utility, among tracks that "
        "the agent has served to anyone. The model is that at the end of the day. Chance is half."),
    "error_unserved": Metric("Error on unserved tracks", "share",
        "Pairs of tracks that the model orders against a listener's hidden utility, among tracks that "
        "the agent has never served. Chance is half."),
}
# fmt: on


def earlier_definitions(info: Mapping[str, Any]) -> dict[str, Metric]:
    """Return the definitions that a run was measured by, where they are not today's. `info` is run.json."""
    if info.get("metrics_edition", 1) == 1:
        return dict(_FIRST_EDITION)
    return {}
