"""The held-out statistics and the sources' definitions, on logs small enough to work out on paper."""

import numpy as np
import pytest
from scipy import sparse

from simrec import DAY, HOUR, blank
from simrec.data.calibration.fitting import WITNESS
from simrec.data.realism.statistics import measure
from simrec.data.realism.targets import HELD_OUT, PUBLISHED
from simrec.data.skip_flags import NOT_SKIPPED, SKIPPED
from simrec.events import to_table

LISTENERS = 40


def same_plays(**columns):
    """Return events [listeners, plays] in which everyone has the same plays, by default a minute apart."""
    count = len(columns["track"])
    events = blank((LISTENERS, count))
    events["listener"] = np.arange(LISTENERS)[:, None]
    events["time"] = 60 * np.arange(count)
    for name, values in columns.items():
        events[name] = values
    return events


def measured(events, **known):
    return measure(to_table(np.sort(events.ravel(), order="time"), []), **known)


def test_twelve_published_figures_are_held_out_and_none_decides_a_parameter():
    assert len(HELD_OUT) == 12
    assert all(PUBLISHED[name] > 0 for name in HELD_OUT)
    assert not HELD_OUT & set(WITNESS.values())


def test_likes_and_skips_by_kind_of_play():
    events = same_plays(
        track=[0, 1, 2, 3, 0, 0, 1],
        organic=[1, 1, 1, 0, 0, 1, 1],
        like=[1, 0, 0, 1, 1, 0, 0],
        played=[0.1, 0.49, 0.5, 0, 1, 1, 0.2],
        duration=[149, 300, 150, 299, 149, 149, 300],
    )
    figures = measured(events)
    assert figures["likes_recommended_over_organic"] == pytest.approx(1 / (1 / 5))
    assert figures["likes_first_over_repeat"] == pytest.approx((2 / 4) / (1 / 3))
    assert figures["skips_organic_first"] == pytest.approx(2 / 3)
    assert figures["skips_long_over_short"] == pytest.approx(1 / (1 / 3))
    assert figures["repeat_distance_median"] == 4  # of 4, 1 and 5
    assert figures["repeat_distance_p90"] == 5


def test_a_ratio_to_a_rate_of_zero_is_left_out():
    figures = measured(same_plays(track=[0, 0], like=[1, 0]))
    assert "likes_first_over_repeat" not in figures


def test_a_listeners_last_play_is_not_counted_as_a_stop():
    events = same_plays(
        track=range(6),
        time=[0, 60, 2 * HOUR, 2 * HOUR + 60, 9 * HOUR, 9 * HOUR + 60],
        organic=[0, 1, 0, 0, 0, 0],
        played=1,
    )
    figures = measured(events)
    assert figures["stop_after_full_play"] == pytest.approx(2 / 5)
    assert figures["stop_organic_over_recommended"] == pytest.approx(1 / (1 / 4))


def test_the_long_ends_of_sessions_and_gaps():
    starts = HOUR * np.cumsum([0, *[1] * 39, *[30] * 10])
    last_session = starts[-1] + 60 * np.arange(1, 7)
    figures = measured(same_plays(track=range(56), time=[*starts, *last_session]))
    assert figures["session_p99"] == pytest.approx(7)  # one session in 50 has 7 plays, and the rest have 1
    assert figures["gap_hours_p90"] == pytest.approx(30)


def test_light_listeners_against_the_median():
    events = same_plays(track=range(8))
    events["listener"][:15, 2:] = LISTENERS - 1
    assert measured(events)["listens_p25_over_median"] == pytest.approx(2 / 8)


def test_the_first_day_is_each_listeners_own_calendar_day():
    events = same_plays(track=range(3), time=[DAY - 120, DAY - 60, DAY], organic=[1, 1, 0])
    events["organic"][:10] = [0, 0, 1]
    events["organic"][30:] = [0, 1, 1]
    events["time"][25:] += 3 * DAY
    assert measured(events)["first_day_unmixed"] == pytest.approx(30 / 40)


def test_track_lengths_are_counted_once_for_each_play():
    tracks = np.array([0, 0, 0, 1, 2])
    assert measured(same_plays(track=tracks, duration=100 + 50 * tracks))["track_seconds_median"] == 100


def test_the_top_artists_share_is_of_the_top_fifty_known_artists():
    artists = np.array([*[0] * 11, *range(1, 60), *[-1] * 20])
    figures = measured(same_plays(track=range(len(artists))), artists=artists)
    assert figures["top_artist_share"] == pytest.approx(11 / (11 + 49))
    assert figures["top_ten_artists_share"] == pytest.approx((11 + 9) / (11 + 49))


def test_clustering_counts_listeners_with_two_friends_or_more():
    triangle_with_a_tail = np.array([[0, 1, 1, 1], [1, 0, 1, 0], [1, 1, 0, 0], [1, 0, 0, 0]], bool)
    friends = sparse.csr_array(np.kron(np.eye(LISTENERS // 4, dtype=bool), triangle_with_a_tail))
    figures = measured(same_plays(track=[0]), friends=friends)
    assert figures["friends_clustering"] == pytest.approx((1 / 3 + 1 + 1) / 3)


def test_the_share_with_one_friend_leaves_out_those_with_none():
    chain_and_loner = np.array([[0, 1, 0, 0], [1, 0, 1, 0], [0, 1, 0, 0], [0, 0, 0, 0]], bool)
    friends = sparse.csr_array(np.kron(np.eye(LISTENERS // 4, dtype=bool), chain_and_loner))
    assert measured(same_plays(track=[0]), friends=friends)["one_friend_share"] == pytest.approx(2 / 3)


def test_dislikes_by_source_and_likes_by_how_much_was_played():
    events = same_plays(
        track=range(7),
        organic=[0, 0, 1, 1, 1, 1, 1],
        dislike=[1, 0, 1, 0, 0, 0, 0],
        played=[0, 0.09, 0.1, 0.99, 1, 1, 1],
        like=[0, 1, 1, 1, 1, 0, 0],
    )
    figures = measured(events)
    assert figures["dislikes_recommended_over_organic"] == pytest.approx((1 / 2) / (1 / 5))
    assert figures["likes_quick_skip_over_full"] == pytest.approx((1 / 2) / (1 / 3))


def test_a_band_of_played_fractions_includes_only_its_lower_edge():
    events = same_plays(
        track=range(9),
        played=[0.09, 0.1, 0.29, 0.3, 0.49, 0.5, 0.79, 0.8, 0.6],
        time=[0, 60, 120, 180, 240, 300, 2 * HOUR, 2 * HOUR + 60, 2 * HOUR + 120],
    )
    figures = measured(events)
    assert figures["played_10_to_30"] == pytest.approx(2 / 9)
    assert figures["stop_after_50_to_80"] == pytest.approx(1 / 2)  # the last play does not count


def test_skip_flags_give_no_bands_of_played_fractions():
    figures = measured(same_plays(track=range(3), played=[SKIPPED, NOT_SKIPPED, SKIPPED], like=1))
    assert not {"played_10_to_30", "stop_after_50_to_80", "likes_quick_skip_over_full"} & set(figures)


def test_upper_quantiles_of_gaps():
    starts = HOUR * np.cumsum([0, *[1] * 35, *[5] * 5, *[30] * 9, 200])
    figures = measured(same_plays(track=range(51), time=starts))
    assert figures["gap_hours_p75"] == pytest.approx(5)
    assert figures["gap_hours_p99"] == pytest.approx(200)


def test_the_upper_quartile_of_sessions():
    lengths = [1, 1, 1, 2, 3, 9]
    times = [
        2 * HOUR * session + 60 * play for session, length in enumerate(lengths) for play in range(length)
    ]
    assert measured(same_plays(track=range(len(times)), time=times))["session_p75"] == pytest.approx(3)


def test_the_lightest_listeners_against_the_median():
    events = same_plays(track=range(8))
    events["listener"][:6, 1:] = LISTENERS - 1
    assert measured(events)["listens_p10_over_median"] == pytest.approx(1 / 8)


def test_day_seven_is_that_calendar_day_alone_among_those_whose_day_the_log_reaches():
    events = same_plays(track=range(2), time=[DAY - 60, 7 * DAY])
    events["time"][10:20] = [0, 6 * DAY]
    events["time"][20:25] = [0, 8 * DAY]
    events["time"][25:30] = [DAY, 8 * DAY]
    events["time"][30:] = [2 * DAY, 8 * DAY]
    assert measured(events)["back_on_day_7"] == pytest.approx((10 + 5) / 30)
