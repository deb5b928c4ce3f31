import numba
import numpy as np
import pytest

from simrec.world.random_numbers import Purpose, chance, strikes, uniform


@numba.njit
def draws(value):
    found = np.empty((3, 20_000))
    for key in range(found.shape[1]):
        found[0, key], found[1, key] = uniform(key, Purpose.SKIP), chance(key, Purpose.SKIP, value)
        found[2, key] = strikes(key, Purpose.SKIP, abs(value))
    return found


@pytest.mark.parametrize("value", [-np.inf, -9, -5.6, -1.3, 0, 0.004, 2, 5.6, 9, np.inf])
def test_short_cuts_decide_as_the_plain_formulas_do(value):
    drawn, by_odds, by_hazard = draws(float(value))
    assert (by_odds == (drawn < 1 / (1 + np.exp(-value)))).all()
    assert (by_hazard == (drawn > np.exp(-abs(value)))).all()
