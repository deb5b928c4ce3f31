"""What an agent will be asked to do, and its estimate of the memory and time that this takes."""

from dataclasses import dataclass

SCORES_AT_ONCE = 1 << 24  # of a request and a track
SCORE_BYTES = 14  # a float32, and the copies that are made on the way to a queue


@dataclass(frozen=True)
class Workload:
    """The sizes that an agent will meet. All but the first two are expected values."""

    listeners: int
    tracks: int
    events: float
    """Events in the replay window."""
    played_tracks: float
    """Distinct tracks among those events."""
    batch: float
    """Requests in the largest call of `serve`."""
    jobs_per_day: float = 4.0
    """Calls of `learn` in a simulated day."""
    budget: float = 1.0
    """Multiplies the agent's training budgets."""

    @property
    def score_bytes(self) -> float:
        """The memory that it takes to score every track for one of `Requests.batches`."""
        return SCORE_BYTES * min(self.batch * self.tracks, SCORES_AT_ONCE)


@dataclass(frozen=True)
class Estimate:
    """What an agent, or a part of one, needs for a workload. Seconds are those of one processor core."""

    state_bytes: float = 0.0
    """Memory that it holds between calls, such as weights and optimisers."""
    working_bytes: float = 0.0
    """The most memory that one call takes on top of that."""
    device_state_bytes: float = 0.0
    """The part of `state_bytes` that is on `setup.device`, and so moves to a GPU if there is one."""
    device_working_bytes: float = 0.0
    """The same for `working_bytes`."""
    warm_start_seconds: float = 0.0
    daily_seconds: float = 0.0
    """Time for one simulated day's training."""
    request_seconds: float = 0.0
    """Time to serve one request."""
    history: int = 0
    """The agent's `history`, if that follows from its settings. The service holds it for every listener."""

    def __add__(self, other: "Estimate") -> "Estimate":
        """Return the estimate for two parts that are held together and work in turn."""
        return Estimate(
            state_bytes=self.state_bytes + other.state_bytes,
            working_bytes=max(self.working_bytes, other.working_bytes),
            device_state_bytes=self.device_state_bytes + other.device_state_bytes,
            device_working_bytes=max(self.device_working_bytes, other.device_working_bytes),
            warm_start_seconds=self.warm_start_seconds + other.warm_start_seconds,
            daily_seconds=self.daily_seconds + other.daily_seconds,
            request_seconds=self.request_seconds + other.request_seconds,
            history=max(self.history, other.history),
        )
