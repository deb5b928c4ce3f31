"""What the service demands of a batch of queues."""

import numpy as np

from simrec.agent import Requests
from simrec.errors import AgentError
from simrec.events import Array
from simrec.kernels.ranking import allowed


def check_queues(queues: Array, requests: Requests) -> Array:
    """Return an agent's queues as an array [batch, slate], or raise an `AgentError` if they break a rule."""
    queues = np.asarray(queues)
    shape = (len(requests), requests.slate)
    if queues.shape != shape or queues.dtype.kind not in "iu":
        raise AgentError(f"it served {queues.dtype} of shape {queues.shape}, not integers of shape {shape}")

    released = len(requests.catalogue)
    unknown = queues[(queues < -1) | (queues >= released)]
    if len(unknown):
        raise AgentError(f"it served track {unknown[0]}, but only 0 to {released - 1} are released")

    filled = queues >= 0
    if requests.withheld is not None and requests.withheld[queues[filled]].any():
        raise AgentError("it served a track from another agent's share. `requests.best` leaves those out")

    refused = filled & ~allowed(queues.astype(np.int64), requests.recent, released)
    if refused.any():
        row, place = np.argwhere(refused)[0]
        track = queues[row, place]
        if track in requests.recent[row]:
            raise AgentError("it served a track in `requests.recent`. `requests.best` leaves those out")
        raise AgentError(f"a queue repeats a track: {track}. `requests.best` serves each track once")
    return queues


def check_notes(propensity: Array | float, stages: dict[str, Array], requests: Requests) -> None:
    """Check the propensities and stages that an agent reports for the queues that it has just served."""
    chances = np.asarray(propensity)
    shape = (len(requests), requests.slate)
    impossible = (chances <= 0) | (chances > 1)
    if chances.shape not in ((), shape) or impossible.any():
        raise AgentError(f"its propensities should be above 0 and at most 1, or NaN, in the shape {shape}")
    for name, tracks in stages.items():
        if np.ndim(tracks) != 2 or len(tracks) != len(requests):
            raise AgentError(f"its stage '{name}' has shape {np.shape(tracks)}, not a row for each request")
