from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest

from simrec.kernels.compiled import ROWS_PER_THREAD, in_parts
from simrec.kernels.processor import LANES, SEARCHED, blend, claim, inner, lowest, matches


def test_vector_arithmetic_is_numpys():
    product, mix = numba.njit(lambda a, b: inner(a, b)), numba.njit(lambda a, b: blend(a, 0.25, b, -2.0))
    for one, other, beyond in np.random.default_rng(0).standard_normal((20, 3, LANES), np.float32):
        assert product(one, other) == pytest.approx(one @ other, abs=1e-5)
        both = np.concatenate([one, beyond])
        mix(both, other)
        np.testing.assert_array_equal(both, [*(0.25 * one - 2 * other), *beyond])


def test_matches_marks_every_place_and_lowest_gives_the_first():
    search, first = numba.njit(lambda *given: matches(*given)), numba.njit(lambda bits: lowest(bits))
    for numbers in np.random.default_rng(0).integers(40, size=(50, 2 * SEARCHED), dtype=np.int32):
        places, bits = np.flatnonzero(numbers[:SEARCHED] % 8 == 3), search(numbers, 3, 7)
        assert [place for place in range(SEARCHED) if bits >> place & 1] == list(places)
        assert first(bits) == places[0]


def test_no_two_threads_claim_one_number():
    @numba.njit(nogil=True)
    def take(counter, out):
        for at in range(len(out)):
            out[at] = claim(counter)

    counter, taken = np.zeros(1, np.int32), np.zeros((4, 200_000), int)
    take(counter, taken[0, :0])
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda out: take(counter, out), taken))
    np.testing.assert_array_equal(np.sort(taken, axis=None), 1 + np.arange(taken.size))


@pytest.mark.parametrize(
    ("count", "parts"), [(0, 1), (2 * ROWS_PER_THREAD - 1, 1), (9 * ROWS_PER_THREAD + 1, 3)]
)
def test_parts_cover_the_rows_in_order(count, parts):
    results = in_parts(lambda rows: -rows, np.arange(count), 3)
    assert len(results) == parts
    np.testing.assert_array_equal(np.concatenate(results), -np.arange(count))
