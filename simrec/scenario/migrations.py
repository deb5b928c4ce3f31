"""Bringing scenarios and world files of earlier formats up to the present one, with their meaning kept."""

from typing import Any

FORMAT = 2

# What a world of format 1 means by a setting that it leaves out, where that differs from today's default.
FORMAT_1_WORLD: dict[str, Any] = {
    # Mechanisms that it lacks
    "scenes_per_genre": 1,
    "awareness": 0.0,
    "artist_learning": 0.0,
    "album_share": 0.0,
    "playlist_share": 0.0,
    "replay_chance": 0.0,
    "quick_return_share": 0.0,
    "clock_share": 0.0,
    "position_skip": 0.0,
    "skipper_attention": 0.0,
    "early_skip_spread": 0.0,
    "past_days": 0,
    "casual_spread": 0.0,
    "sociable_mainstream": 0.0,
    # Its sizes
    "listeners": 1500,
    "tracks": 6000,
    "releases_per_day": 3.0,
    # Its parameters
    "genres": 24,
    "skip_memory_step": 0.35,
    "artist_spread": 0.7,
    "fame_spread": 3.03,
    "track_seconds": 197,
    "track_seconds_spread": 0.302,
    "novelty": 0.533,
    "familiarity": 1.36,
    "tedium": 3.3,
    "attention_turnover": 0.1,
    "skip_bias": 1.74,
    "skip_spread": 2.15,
    "skip_momentum": 1.86,
    "organic_hunting": 1.15,
    "early_skip_bias": 0.723,
    "late_skip_shape": 1.16,
    "like_bias": -4.5,
    "dislike_bias": -5.21,
    "stop_bias": -2.31,
    "stop_spread": 0.696,
    "stop_hunting": 0.548,
    "stop_midway": 0.537,
    "gap_hours": 17,
    "break_chance": 0.0731,
    "break_days": 18.4,
    "activity_spread": 1.75,
    "daily_rhythm": 9,
    "newcomers_per_day": 0.002,
    "organic_share": 0.518,
    "library_share": 0.317,
    "library_recency": 2.0,
    "chart_share": 0.15,
    "friends_mean": 14.8,
    "friends_spread": 1.51,
    "homophily": 0.6,
}


def readable_format(version: Any) -> int:
    """Return a file's format as a number, or raise a `ValueError` if this simrec can't read it."""
    if str(version) not in ("1", "2"):
        raise ValueError(f"this simrec reads formats up to {FORMAT}, not {version}. A newer one may read it")
    return int(version)


def migrate_world(world: Any) -> Any:
    """Return the settings of a world of format 1, with all that it left to that format's defaults."""
    if not isinstance(world, dict | None):
        return world
    return FORMAT_1_WORLD | (world or {})


def migrate_scenario(content: Any) -> Any:
    """Return a scenario's content in the present format. One that names no format is taken to be in it."""
    if not isinstance(content, dict) or str(content.get("format")) != "1":
        return content
    return content | {"format": FORMAT, "world": migrate_world(content.get("world"))}
