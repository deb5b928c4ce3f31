"""Holding the memory that processes would need against the limits, and finding settings that would fit."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from pydantic import ValidationError

from simrec.errors import InputError
from simrec.scenario.arms import Learner
from simrec.study.memory_limits import GIGABYTE, Limit, device_limit, gigabytes, memory_limit
from simrec.workload import Estimate

PROCESS_BYTES = 0.38 * GIGABYTE  # Python, the libraries and the compiled kernels
TORCH_BYTES = 0.3 * GIGABYTE
CUDA_HOST_BYTES = 1.0 * GIGABYTE  # an allowance for CUDA's libraries, not a measurement
CUDA_CONTEXT_BYTES = 0.5 * GIGABYTE  # the same for what each process takes of the GPU
LEAST_SAVING = 0.01  # share of the memory that a setting must save to be worth naming


class Memory(NamedTuple):
    """The peak bytes of one process."""

    host: float
    device: float = 0.0


def uses_torch() -> bool:
    """Say whether PyTorch is loaded, as it is once an agent that needs it has been looked up."""
    return "torch" in sys.modules


def process_bytes() -> float:
    """Return the memory of a process that has loaded the agents' libraries and has no work yet."""
    return PROCESS_BYTES + TORCH_BYTES if uses_torch() else PROCESS_BYTES


def process_memory(agents: Estimate, data_bytes: float, device: str) -> Memory:
    """Return the memory of a process that holds some agents, and `data_bytes` of worlds and logs."""
    host = process_bytes() + data_bytes + agents.state_bytes + agents.working_bytes
    on_device = agents.device_state_bytes + agents.device_working_bytes
    if device == "cpu" or not on_device:
        return Memory(host)
    return Memory(host=host - on_device + CUDA_HOST_BYTES, device=on_device + CUDA_CONTEXT_BYTES)


@dataclass(frozen=True)
class Limits:
    """The memory that the processes share. `device` is None without a GPU."""

    host: Limit
    device: Limit | None

    @classmethod
    def of(cls, device: str) -> "Limits":
        """Read the limits of this machine and of one of its devices."""
        return cls(host=memory_limit(), device=None if device == "cpu" else device_limit(device))

    def fullness(self, need: Memory) -> float:
        """Return the largest share of a limit that one process takes. Above 1 it does not fit."""
        size, limit = self._tightest(need)
        return size / limit.size

    def compare(self, need: Memory) -> str:
        """Return what a process needs of the memory that is scarcest, and how much there is."""
        size, limit = self._tightest(need)
        return f"about {gigabytes(size)}, and {limit}"

    def workers(self, need: Memory, parent_bytes: float) -> int:
        """Return how many workers fit beside their parent. A single one runs within the parent."""
        count = (self.host.size - parent_bytes) // need.host
        if self.device and need.device:
            count = min(count, self.device.size // need.device)
        return max(int(count), 1)

    def _tightest(self, need: Memory) -> tuple[float, Limit]:
        if self.device and need.device / self.device.size > need.host / self.host.size:
            return need.device, self.device
        return need.host, self.host


Members = dict[str, Learner]  # by the dotted key of their place in the scenario


def too_large_error(what: str, need: Memory, limits: Limits, advice: Sequence[str]) -> InputError:
    """Return the error for something that does not fit even in a single process."""
    sentences = [f"{what} would need {limits.compare(need)}.", *filter(None, advice)]
    return InputError(" ".join(sentences))


def settings_advice(members: Members, fullness: Callable[[Members], float]) -> str:
    """Return a sentence that names lower settings with which the agents would fit, or "" if none would.

    It keeps halving whichever whole number saves the most, so an agent need not say which settings matter.
    """
    lowered: dict[str, Any] = {}
    present = fullness(members)
    while present > 1:
        choices = [(fullness(changed), key, value, changed) for key, value, changed in _smaller(members)]
        best = min(choices, key=lambda choice: choice[0], default=None)
        if best is None or best[0] > (1 - LEAST_SAVING) * present:
            return ""
        present, key, value, members = best
        lowered[key] = value
    options = " ".join(f"--set {key}={value}" for key, value in lowered.items())
    return f"It would fit with {options}."


def _smaller(members: Members) -> Iterator[tuple[str, Any, Members]]:
    """Yield each way to halve one setting that its agent accepts: the key, the value and the members."""
    for place, member in members.items():
        for key, value, settings in _halved(member.settings):
            changed = member.model_copy(update={"settings": settings})
            with suppress(ValidationError):
                _ = changed.config
                yield f"{place}.settings.{key}", value, members | {place: changed}


def _halved(settings: dict[str, Any]) -> Iterator[tuple[str, Any, dict[str, Any]]]:
    """Yield the dotted key of each whole number or list of them, its half, and the settings with that."""
    for name, value in settings.items():
        if isinstance(value, dict):
            for key, half, group in _halved(value):
                yield f"{name}.{key}", half, settings | {name: group}
        elif _can_be_halved(value):
            yield name, value // 2, settings | {name: value // 2}
        elif isinstance(value, list) and value and all(map(_can_be_halved, value)):
            halves = [item // 2 for item in value]
            yield name, str(halves).replace(" ", ""), settings | {name: halves}


def _can_be_halved(value: Any) -> bool:
    return isinstance(value, int) and value > 1
