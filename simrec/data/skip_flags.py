"""How an imported log records a play that is known only to be skipped or not.

The event table has one column for how a play went, the played fraction. A skip flag is stored there as one
of two stand-in values. They fall on the right sides of `HALF_PLAYED`, so `enjoyed` and the agents read them
rightly. They are one millionth away from 0 and 1, so `measured` can tell them from real fractions.
"""

import numpy as np

from simrec.events import Array

SKIPPED = 2.0**-20
NOT_SKIPPED = 1 - SKIPPED


def measured(played: Array) -> Array:
    """Return the played fractions [events] with NaN wherever the value only stands in for a skip flag."""
    stands_in = (played == SKIPPED) | (played == NOT_SKIPPED)
    return np.where(stands_in, np.float32("nan"), played)
