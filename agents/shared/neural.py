"""The base of the neural agents, and the one loop that trains every model."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from pydantic import Field, model_validator
from torch import Tensor, nn

from simrec import Agent, AgentError, Array, Count, Requests, Settings, Setup, Training

from .budget import Budget
from .layers import TrackEmbedding
from .tracks import Tracks
from .windows import Timelines, Windows

SERVING_BATCH = 64  # requests at a time, which keeps the work within the processor's cache
RAMP_STEPS = 20
CURVE_PARTS = 20


class Schedule(Settings):
    """How much one model trains. An example is one predicted event."""

    warm_start: Count = Field(600_000, ge=0)
    """Examples before the agent first serves."""
    per_day: Count = Field(30_000, ge=0)
    """Examples per simulated day, whatever the cadence."""
    batch: Count = Field(512, ge=1, le=1_000_000)
    """Examples in a step."""
    learning_rate: float = Field(0.005, gt=0, le=1)
    """AdamW's peak rate in the warm start."""
    online_rate: float = Field(0.15, gt=0, le=1)
    """Share of that rate to which the warm start decays, and at which training goes on."""
    table_boost: float = Field(0.3, gt=0)
    """Multiplies the rate for embedding tables, which learn the log by heart if it is high."""
    weight_decay: float = Field(0.05, ge=0)
    """AdamW's weight decay."""


class NeuralConfig(Settings):
    PRESETS: ClassVar[dict[str, dict[str, Any]]] = {}

    size: Literal["laptop", "workstation", "paper"] = "laptop"
    """A preset of widths, depths and budgets. Settings given beside it win."""
    feature_history: Count = Field(2048, ge=1, le=16_384)
    """A listener's last events from which features are counted."""
    counters: bool = True
    """Whether models see how each track and artist has been received by other listeners."""

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, given: Any) -> Any:
        """A group of settings given in part keeps this agent's values for the rest."""
        if not isinstance(given, dict):
            return given
        groups = {name: field.default for name, field in cls.model_fields.items()}
        defaults = {name: group.model_dump() for name, group in groups.items() if isinstance(group, Settings)}
        return _merged(_merged(defaults, cls.PRESETS.get(str(given.get("size")), {})), given)


def _merged(base: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    nested = (key for key in over if isinstance(over[key], dict) and isinstance(base.get(key), dict))
    return base | over | {key: _merged(base[key], over[key]) for key in nested}


class Learner:
    """Trains one model within its budget, on windows of `queries` examples each."""

    kept = ("model", "optimiser", "budget", "trained_until")

    def __init__(self, model: nn.Module, schedule: Schedule, agent: "Neural", queries: int) -> None:
        self.model, self.schedule, self.agent, self.queries = model, schedule, agent, queries
        self.rows = max(schedule.batch // queries, 1)
        self.budget = Budget(agent.setup, schedule.warm_start, schedule.per_day)
        self.trained_until = -math.inf
        tables = {id(layer.weight) for layer in model.modules() if isinstance(layer, nn.Embedding)}
        groups = [
            {"params": [p for p in model.parameters() if (id(p) in tables) == is_table], "boost": boost}
            for is_table, boost in ((False, 1.0), (True, schedule.table_boost))
        ]
        self.optimiser = torch.optim.AdamW(
            groups, betas=(0.9, 0.99), weight_decay=schedule.weight_decay, fused=True
        )

    def train(self, training: Training, timelines: Timelines, loss: Callable[[Windows], Tensor]) -> None:
        """Spend what has been saved up. The first spending is the warm start, even if events come late."""
        steps, warm = self.budget.spend(self.rows * self.queries), self.trained_until == -math.inf
        if not steps:
            return
        new = np.zeros(0, int) if warm else timelines.since(self.trained_until)
        losses = []
        for step in range(steps):
            rate = self.schedule.online_rate
            if warm:
                rate = min((step + 1) / RAMP_STEPS, rate + (1 - rate) * min(1.5 * (1 - step / steps), 1))
            for group in self.optimiser.param_groups:
                group["lr"] = self.schedule.learning_rate * group["boost"] * rate
            value = loss(timelines.sample(self.agent.rng, self.rows, self.agent.history, self.queries, new))
            self._clear_gradients()
            value.backward()
            self.optimiser.step()
            losses.append(value.detach())
        if not value.isfinite():
            raise AgentError(f"its loss became {value.item()}. Try a lower learning_rate")
        if self is self.agent.learners[-1]:
            curve = torch.stack(losses).cpu().numpy()
            if warm:
                self.agent.learning_curve = [
                    float(it.mean()) for it in np.array_split(curve, min(steps, CURVE_PARTS))
                ]
            else:
                self.agent.note("training_loss", curve)
        self.trained_until = training.time

    def _clear_gradients(self) -> None:
        """Each look-up adds its few rows to a table's one gradient, and need not make a whole new one."""
        others, tables = (group["params"] for group in self.optimiser.param_groups)
        for weight in others:
            weight.grad = None
        for weight in tables:
            weight.grad = torch.zeros_like(weight) if weight.grad is None else weight.grad.zero_()


class Neural(Agent):
    """Subclasses build their models under `seeded`, add `learners`, and define `fit`, `rank` and `scores`.

    The last learner's model is the main one.
    """

    KEPT = ("rng", "tracks", "learners", "learning_curve", "_notes")

    def __init__(self, config: NeuralConfig, setup: Setup) -> None:
        super().__init__(config, setup)
        torch.set_num_threads(setup.threads)
        self.history = config.feature_history
        self.tracks = Tracks(setup, config.counters)
        self.learners: list[Learner] = []
        self._notes: dict[str, list[float]] = {}
        self._stages: dict[str, Array] = {}
        self._indexed = False

    def fit(self, training: Training, timelines: Timelines) -> None:
        """Train the models."""
        raise NotImplementedError

    def index(self) -> None:
        """Prepare whatever serving needs of all tracks. Called after training and after new releases."""

    def rank(self, requests: Requests, windows: Windows) -> dict[str, Array]:
        """The tracks that each stage keeps. The last stage's are the queues."""
        raise NotImplementedError

    def scores(self, windows: Windows, candidates: Array) -> Tensor | None:
        """The final stage's scores [batch, n]."""
        raise NotImplementedError

    @contextmanager
    def seeded(self) -> Iterator[None]:
        """Draw initial weights from the agent's seed, and leave torch's global generator as it was."""
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(self.setup.seed)
            yield

    def learner(self, model: nn.Module, schedule: Schedule, queries: int) -> Learner:
        self.learners.append(Learner(model.to(self.setup.device), schedule, self, queries))
        return self.learners[-1]

    def learn(self, training: Training) -> None:
        for learner in self.learners:
            learner.budget.earn(training)
        if len(training.events):
            timelines = Timelines(training, self.setup.capacity.listeners)
            self.tracks.admit(training.catalogue)
            self.tracks.learn(training, timelines)
            self._freeze(False)
            self.fit(training, timelines)
            self._indexed = False

    def serve(self, requests: Requests) -> Array:
        with self._serving(requests):
            parts = [self.rank(part, Windows.of(part)) for _, part in requests.batches(SERVING_BATCH)]
        *earlier, last = parts[0]
        self._stages = {name: np.concatenate([part[name] for part in parts]) for name in earlier}
        return np.concatenate([part[last] for part in parts])

    def score(self, requests: Requests, candidates: Array) -> Array | None:
        with self._serving(requests):
            parts = [
                self.scores(Windows.of(part), candidates[rows])
                for rows, part in requests.batches(SERVING_BATCH)
            ]
        found = [part for part in parts if part is not None]
        return torch.cat(found).cpu().numpy() if found else None

    def stages(self) -> dict[str, Array]:
        return self._stages

    def note(self, name: str, values: Array | float) -> None:
        """Add to a diagnostic, which is reported as the day's mean."""
        self._notes.setdefault(name, []).extend(np.ravel(values).tolist())

    def diagnostics(self) -> dict[str, float]:
        notes, self._notes = self._notes, {}
        return {name: float(np.mean(values)) for name, values in notes.items() if values}

    def _freeze(self, frozen: bool) -> None:
        for module in nn.ModuleList(learner.model for learner in self.learners).modules():
            if isinstance(module, TrackEmbedding):
                module.freeze(frozen)

    @contextmanager
    def _serving(self, requests: Requests) -> Iterator[None]:
        released = self.tracks.admit(requests.catalogue)
        with torch.no_grad():
            if released or not self._indexed:
                self._freeze(True)
                self.index()
                self._indexed = True
            yield
