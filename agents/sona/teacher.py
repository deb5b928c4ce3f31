"""The teacher, Cross-ARGUS: a causal encoder that first predicts the next track, then learns to rank."""

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, softplus

from simrec import Array, Count, Settings, Training, grade

from ..shared.context import finished
from ..shared.counters import PLAYS
from ..shared.layers import next_track_loss, weighted_mean
from ..shared.neural import Neural, Schedule
from ..shared.windows import Timelines, Windows
from .attention import Encoding
from .encoder import Encoder, EncoderConfig
from .scorer import ENJOY, HEADS, LIKE, ORDER, Scorer

ERRORS = 65_521  # a prime, so that listeners and tracks spread evenly over the table of errors


class TeacherConfig(Settings):
    encoder: EncoderConfig = EncoderConfig(history=128, width=64, layers=1)
    scorer_layers: Count = Field(1, ge=1, le=64)
    """Cross-attention layers of the scorer."""
    pretraining: Schedule = Schedule(warm_start=50_000, per_day=0)
    """Stage one, which predicts the next track. A warm start of 0 leaves it out."""
    training: Schedule = Schedule(warm_start=240_000, per_day=12_000)
    """Stage two, which ranks."""
    negatives: Count = Field(256, ge=1, le=100_000)
    """Sampled negatives in stage one."""
    pairwise: bool = True
    """Whether a head learns to order plays adjacent in time: like, play, skip, dislike."""
    like_weight: float = Field(0.3, ge=0)
    """Weight of the like head in the final score, where the others have 1. At 0 it is not trained."""
    organic: bool = True
    """Whether stage two learns from reactions to organic plays as well as to impressions."""
    noise: float = Field(0.0, ge=0, le=100)
    """For stress tests: standard deviation of an error in its log-odds, fixed for each listener and track."""
    popularity_bias: float = Field(0.0, ge=-100, le=100)
    """For stress tests: log-odds that it adds for each unit of the log of a track's plays."""
    perfect: bool = False
    """For stress tests: whether it gives the hidden utility in place of its own scores."""


class Teacher(nn.Module):
    def __init__(self, config: TeacherConfig, agent: Neural, pair_features: bool) -> None:
        super().__init__()
        self.config, self.rng, self.tracks = config, agent.rng, agent.tracks
        self.encoder = Encoder(config.encoder, agent.tracks)
        self.scorer = Scorer(self.encoder.embedding, config.scorer_layers, pair_features)
        self.next_track = nn.Linear(config.encoder.width, config.encoder.width)
        self.head_weights = agent.tracks.tensor(
            np.array([config.pairwise, 1, config.like_weight], np.float32)
        )
        self.pretrainer = agent.learner(self, config.pretraining, config.encoder.queries)
        self.ranker = agent.learner(self, config.training, config.encoder.queries)
        self.errors = np.random.default_rng(agent.setup.seed).standard_normal(ERRORS, np.float32)
        agent.history = max(agent.history, config.encoder.history)

    def fit(self, training: Training, timelines: Timelines) -> None:
        """Its budget is saved up between refreshes, so it is frozen from one to the next."""
        if training.refresh_teacher and not self.config.perfect:
            if training.teacher and len(training.teacher.events):
                training = training.teacher
                timelines = Timelines(training, self.tracks.setup.capacity.listeners)
            self.pretrainer.train(training, timelines, self.pretraining_loss)
            self.ranker.train(training, timelines, self.ranking_loss)

    def heads(self, windows: Windows, candidates: Array) -> Tensor:
        return self.scorer(
            windows, self.encoder(windows), candidates, self.scorer.describe(windows, candidates)
        )

    def judge(self, windows: Windows, candidates: Array, encoding: Encoding, features: Tensor) -> Tensor:
        """The heads [batch, queries, n, heads] as others see them, with any flaws that the settings add."""
        config, tracks = self.config, self.tracks
        if config.perfect and tracks.setup.truth:
            truth = tracks.setup.truth.hindsight(windows.events, candidates)
            heads = tracks.tensor(truth)[..., None].expand(*truth.shape, len(HEADS))
        else:
            heads = self.scorer(windows, encoding, candidates, features)
        if config.noise:
            pair = windows.targets["listener"][..., None].astype(np.int64) * 40_503 + candidates
            heads = heads + config.noise * tracks.tensor(self.errors[pair % ERRORS])[..., None]
        if config.popularity_bias:
            plays = np.log1p(tracks.counts.totals[:, PLAYS])[candidates]
            heads = heads + config.popularity_bias * tracks.tensor(plays)[..., None]
        return heads

    def describe(self, windows: Windows, candidates: Array) -> Tensor:
        """The features of the last query's `candidates` [batch, n], which a student sees too."""
        return self.scorer.describe(windows, candidates[:, None])

    def scores(self, windows: Windows, candidates: Array, features: Tensor) -> Tensor:
        """[batch, n] for those candidates."""
        heads = self.judge(windows, candidates[:, None], self.encoder(windows), features)
        return heads[:, 0] @ self.head_weights

    def pretraining_loss(self, windows: Windows) -> Tensor:
        queries = self.next_track(self.encoder(windows).summary) / 4
        positive = windows.enjoyed[:, -windows.queries :]
        return next_track_loss(
            queries, self.encoder.embedding, windows, positive, self.rng, self.config.negatives
        )

    def ranking_loss(self, windows: Windows) -> Tensor:
        targets, tensor = windows.impressions, self.tracks.tensor
        # Both plays of a pair are scored from before the first, so neither score has seen either outcome.
        following = np.roll(targets, -1, axis=1)
        candidates = np.stack([targets["track"], following["track"]], -1)
        heads = self.heads(windows, candidates[..., : 1 + self.config.pairwise])  # [batch, queries, 2, heads]

        used = (targets["track"] >= 0) & (self.config.organic | ~targets["organic"])
        labels = tensor(np.stack([finished(targets), targets["like"]], -1)).float()
        errors = binary_cross_entropy_with_logits(heads[:, :, 0, ENJOY : LIKE + 1], labels, reduction="none")
        loss = weighted_mean(errors[..., 0] + (self.config.like_weight > 0) * errors[..., 1], tensor(used))
        if self.config.pairwise:
            alike = (targets["session"] == following["session"]) & (
                targets["organic"] == following["organic"]
            )
            gap = (grade(targets) - grade(following)) * (used & alike)
            gap[:, -1] = 0
            lead = heads[:, :, 0, ORDER] - heads[:, :, 1, ORDER]
            misorder = softplus(-torch.sign(tensor(gap)) * lead) * tensor(np.abs(gap))
            loss = loss + misorder.sum() / max(int(used.sum()), 1)
        return loss
