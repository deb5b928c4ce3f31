"""The published values of the held-out statistics, whose meanings and sources are in `targets.py`.

They stand apart so that whoever designs or fits a listener model can read the targets without seeing them.
"""

HELD_OUT_VALUES = {
    "session_p75": 23,
    "stop_after_50_to_80": 0.0985,
    "gap_hours_p75": 16.73,
    "gap_hours_p99": 211.0,
    "played_10_to_30": 0.0636,
    "repeat_distance_p90": 1616,
    "dislikes_recommended_over_organic": 3.02,
    "likes_quick_skip_over_full": 3.46,  # full plays are the source's bins "100" and ">100" together
    "back_on_day_7": 0.497,
    "listens_p10_over_median": 0.0853,
    "top_ten_artists_share": 0.529,
    "one_friend_share": 0.107,
}
