import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from simrec.kernels.ranking import best

TRACKS = st.integers(-1, 12)


@given(
    st.lists(st.tuples(TRACKS, st.integers(0, 4)), min_size=1),
    st.lists(st.integers(-1, 9)),
    st.integers(1, 8),
)
def test_best_takes_the_highest_allowed_tracks_once_each(offers, recent, count):
    first = {}
    for track, score in offers:
        first.setdefault(track, score)
    plain = sorted(
        (track for track in first if 0 <= track < 10 and track not in recent), key=lambda t: -first[t]
    )
    candidates, scores = np.array(offers).T[:, None]
    found = best(scores, candidates, np.array([recent], np.int32), 10, count)
    assert found[0].tolist() == (plain + [-1] * count)[:count]


@given(st.integers(0, 999), st.integers(1, 3000), st.integers(1, 90), st.sampled_from([1, 3, 10**6]))
def test_best_of_a_long_row_is_the_start_of_a_stable_sort(seed, tracks, count, levels):
    rng = np.random.default_rng(seed)
    scores = (rng.integers(-levels, levels, (4, tracks)) * rng.choice([1.0, -1.0], tracks)).astype(np.float32)
    scores[rng.random(scores.shape) < [[0], [0.5], [0.99], [1]]] = -np.inf
    scores[0, rng.integers(tracks)] = np.inf
    for row, found in zip(scores, best(scores, None, np.zeros((4, 0), np.int32), tracks, count), strict=True):
        plain = [track for track in np.argsort(-row, kind="stable") if row[track] > -np.inf]
        assert found.tolist() == (plain + [-1] * count)[:count]
