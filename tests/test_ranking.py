import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from simrec.ranking import best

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
