"""The timer that simrec and its peers share. It needs only the standard library."""

import json
import time
from collections import Counter
from collections.abc import Callable

SLATE = 10
WINDOWS = 3


def best_rate(work: Callable[[], dict[str, int]], seconds: float = 2.0, warm: float = 0.0) -> None:
    """Print, as JSON, what `work` counts per second in the best of three windows.

    The first call, and any others for `warm` seconds after it, are not timed.
    """

    def window(length: float) -> dict[str, float]:
        counts = Counter()
        started = time.perf_counter()
        while not counts or time.perf_counter() - started < length:
            counts.update(work())
        elapsed = time.perf_counter() - started
        return {name: count / elapsed for name, count in counts.items()}

    work()
    if warm:
        window(warm)
    windows = [window(seconds) for _ in range(WINDOWS)]
    best = max(windows, key=lambda rates: rates["requests"])
    print(json.dumps(best))
