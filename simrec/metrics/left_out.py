"""The metrics and figures that a listener model lacks the hidden truth for, each with its reason."""

from simrec.world.base import BaseWorld

NEEDS = {
    "utility": (
        "true_utility",
        "utility_per_play",
        "regret",
        "error_served",
        "error_unserved",
        "lost_at_sources",
        "lost_at_preranker",
        "lost_at_ranker",
        "diary",
    ),
    "tastes": ("homogenisation", "cumulative_overlap", "taste_drift"),
    "styles": ("diversity",),
    "quality": ("good_unfound",),
    "fame": ("map",),
}


def left_out(world: BaseWorld) -> dict[str, str]:
    """Return, by name, why each metric or part of the report can't be measured in this world."""
    hidden = world.hidden_tracks()
    has = {
        "utility": world.has_utility,
        "tastes": world.tastes() is not None,
        "styles": "style" in hidden,
        "quality": "quality" in hidden,
        "fame": "fame" in hidden,
    }
    reasons: dict[str, str] = {}
    for need, names in NEEDS.items():
        if not has[need]:
            reasons |= dict.fromkeys(names, f"the listener model has no `{need}`")
    if not world.groups():
        reasons["groups"] = "only simrec's own listeners have the traits that define the groups"
    return reasons
