from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simrec.envs.ordering import PER_THREAD, in_time_order
from simrec.events import EVENT, Log


def records(times):
    events = np.zeros(len(times), EVENT)
    events["time"], events["track"] = times, np.arange(len(times))
    return events


@given(
    st.integers(0, 999), st.sampled_from([0, 1, 50, 5000]), st.sampled_from([0, 3, 10**6]), st.integers(1, 3)
)
def test_plays_are_put_in_stable_order_of_time(seed, count, span, threads):
    rng = np.random.default_rng(seed)
    events = records(rng.integers(span + 1, size=count) - 7.5)
    parts = np.split(events, np.sort(rng.integers(count + 1, size=4)))
    with patch("simrec.envs.ordering.PER_THREAD", 1024):
        found = in_time_order(parts, -7.5, span - 7.5, threads)
    assert found["track"].tolist() == np.argsort(events["time"], kind="stable").tolist()


@pytest.mark.parametrize("threads", [2, 3])
def test_threads_share_a_long_window(threads):
    events = records(np.random.default_rng(0).integers(50_000, size=threads * PER_THREAD))
    found = in_time_order(np.array_split(events, 5), 0, 50_000, threads)
    assert found["track"].tolist() == np.argsort(events["time"], kind="stable").tolist()


@given(st.lists(st.tuples(st.sampled_from(["extend", "forget", "read"]), st.integers(0, 9))))
def test_a_log_holds_what_was_added_and_not_forgotten(steps):
    log, now, oldest, views = Log(records([0])), 1, 0, []
    for step, size in [*steps, ("read", now)]:
        if step == "extend":
            log.extend(records(range(now, now + size)))
            now += size
        elif step == "forget":
            log.forget(now - size)
            oldest = max(oldest, now - size)
        else:
            views.append((log.between(size), list(range(max(oldest, size), now))))
    assert all(view["time"].tolist() == times for view, times in views)
