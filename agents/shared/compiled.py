"""How the agents' loops over events are compiled."""

import numba

# Sums may be reordered, which lets them run on vector units. NaN still marks what a log lacks.
compiled = numba.njit(cache=True, nogil=True, fastmath={"reassoc", "contract", "nsz"}, error_model="numpy")
