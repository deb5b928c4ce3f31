"""Sona: one encoder feeds a generator of semantic IDs and a ranking module distilled from a teacher."""

import numpy as np
import torch
from torch import Tensor, nn

from simrec import Array, Requests, Setup, Training

from ..shared.layers import weighted_mean
from ..shared.neural import Neural
from ..shared.sources import fresh_tracks
from ..shared.windows import Timelines, Windows
from .attention import Encoding
from .config import SonaConfig
from .decoder import Decoder
from .encoder import Encoder
from .ranking_module import RankingModule
from .semantic_ids import PAIRS_PER_WINDOW, Quantiser, Refiner
from .teacher import Teacher
from .trie import Trie

RECALL_AT = 10
AUDITED = 8  # one request in this many also goes to the teacher, to measure Teacher Recall


def teacher_recall(student: Array, teacher: Array, real: Array) -> tuple[Array, Array]:
    """Overlap of the two top tens within each pool, and what chance would give. `real` marks the pool."""
    sizes = real.sum(1)
    ranks = (np.argsort(np.argsort(np.where(real, -scores, np.inf), 1), 1) for scores in (student, teacher))
    both = (np.maximum(*ranks) < RECALL_AT).sum(1)
    large = sizes >= RECALL_AT
    return both[large] / RECALL_AT, RECALL_AT / sizes[large]


class Sona(Neural):
    Config = SonaConfig
    config: SonaConfig
    kept = (*Neural.KEPT, "quantiser", "trie", "ids_fitted")
    serving_only = ("beam",)
    student_only = (
        *("ranker", "training_beam", "rollout_weight", "impression_weight", "distillation"),
        *("organic_weight", "copying", "fresh_candidates", "fresh_age"),
    )
    cost = 60

    def __init__(self, config: SonaConfig, setup: Setup) -> None:
        super().__init__(config, setup)
        self.history = max(self.history, config.encoder.history)
        self.codes, width = min(config.ids.codes, len(setup.catalogue)), config.encoder.width
        with self.seeded():
            self.refiner = Refiner(self.tracks)
            self.encoder = Encoder(config.encoder, self.tracks)
            self.decoder = Decoder(self.tracks, self.codes, width, config.decoder_layers, config.copying)
            self.ranking = RankingModule(
                self.encoder.embedding, self.codes, config.ranker_layers, config.pair_features
            )
            self.teacher = Teacher(config.teacher, self, config.pair_features)
        self.refining = self.learner(self.refiner, config.ids.refinement, PAIRS_PER_WINDOW)
        student = nn.ModuleList([self.encoder, self.decoder, self.ranking])
        self.student = self.learner(student, config.training, config.encoder.queries)
        self.quantiser = Quantiser(self._vectors(), self.codes, self.rng, None)
        self.trie, self.ids_fitted = Trie(self.quantiser.encode(self._vectors())), False

    @classmethod
    def has_teacher(cls, config: SonaConfig) -> bool:
        return True

    @classmethod
    def sees_truth(cls, config: SonaConfig) -> bool:
        return config.teacher.perfect

    def fit(self, training: Training, timelines: Timelines) -> None:
        if not self.ids_fitted or (self.config.ids.refresh and training.refresh_teacher):
            self.refining.train(training, timelines, self.refiner.loss)
            self.quantiser = Quantiser(
                self._vectors(), self.codes, self.rng, self.quantiser if self.ids_fitted else None
            )
            self.trie, self.ids_fitted = Trie(self.quantiser.encode(self._vectors())), True
        self.index()
        self.teacher.fit(training, timelines)
        if not training.teacher_only:
            self.student.train(training, timelines, self.loss)

    def index(self) -> None:
        """Fresh tracks get codes from the quantiser as it is. The decoder may or may not propose them."""
        if len(self.trie.codes) < len(self.tracks):
            fresh = self.quantiser.encode(self._vectors()[len(self.trie.codes) :])
            self.trie = Trie(np.concatenate([self.trie.codes, fresh]))

    def loss(self, windows: Windows) -> Tensor:
        encoding = self.encoder(windows)
        targets = windows.targets
        weights = windows.servable(self.setup.no_repeat) * np.where(
            targets["organic"], self.config.organic_weight, 1
        )
        likelihood = self.decoder.likelihood(windows, encoding, self.trie, targets["track"][..., None])[
            ..., 0
        ]
        generation = -weighted_mean(likelihood, self.tracks.tensor(weights.astype(np.float32)))
        return generation + self.distillation_loss(windows, encoding)

    def distillation_loss(self, windows: Windows, encoding: Encoding) -> Tensor:
        config, last, loss = self.config, windows.last(), encoding.states.new_zeros(())
        if config.ranker != "student":
            return loss
        lessons = []
        with torch.no_grad():
            taught = self.teacher.encoder(windows)
            if config.rollout_weight:
                requests = last.requests(self.tracks.catalogue, self.setup)
                rollouts = self._pool(requests, last, encoding.last(), config.training_beam)[:, None]
                lessons.append((config.rollout_weight, last, encoding.last(), taught.last(), rollouts))
        if config.impression_weight:
            served = np.where(windows.impressions["organic"], -1, windows.impressions["track"])[..., None]
            lessons.append((config.impression_weight, windows, encoding, taught, served))
        for weight, where, own, teachers, candidates in lessons:
            features = self.teacher.scorer.describe(where, candidates)
            with torch.no_grad():
                wanted = self.teacher.judge(where, candidates, teachers, features)
            miss = self.ranking(where, own, self.trie, candidates, features) - wanted
            errors = (miss.abs() if config.distillation == "mae" else miss.square()).mean(-1)
            loss = loss + weight * weighted_mean(errors, self.tracks.tensor(candidates >= 0))
        return loss

    def rank(self, requests: Requests, windows: Windows) -> dict[str, Array]:
        encoding = self.encoder(windows)
        pool = self._pool(requests, windows, encoding, max(self.config.beam, requests.slate))
        features, audited = self.teacher.describe(windows, pool), requests.sample(AUDITED)
        if self.config.ranker == "none":
            scores = -np.broadcast_to(np.arange(pool.shape[1]), pool.shape)
        else:
            scores = self._order(windows, encoding, pool, features).cpu().numpy()
        if len(audited) and self.config.ranker != "teacher":
            some = windows.last(audited), pool[audited], features[self.tracks.tensor(audited)]
            wanted = self.teacher.scores(*some).cpu().numpy()
            recall, chance = teacher_recall(scores[audited], wanted, pool[audited] >= 0)
            self.note("teacher_recall", recall)
            self.note("teacher_recall_chance", chance)
        return {"sources": pool, "ranker": requests.best(scores, pool)}

    def scores(self, windows: Windows, candidates: Array) -> Tensor:
        encoding = self.encoder(windows)
        if self.config.ranker == "none":
            return self.decoder.likelihood(windows, encoding, self.trie, candidates[:, None])[:, 0]
        return self._order(windows, encoding, candidates, self.teacher.describe(windows, candidates))

    def diagnostics(self) -> dict[str, float]:
        codes = {"code_use": self.trie.code_use(self.codes), "code_collisions": self.trie.collisions()}
        return super().diagnostics() | codes

    def _vectors(self) -> Array:
        with torch.no_grad():
            return self.refiner(np.arange(len(self.tracks))).cpu().numpy()

    def _pool(self, requests: Requests, windows: Windows, encoding: Encoding, beam: int) -> Array:
        """The likeliest allowed tracks under the beam's IDs, then any fresh candidates."""
        ids, likelihood = self.decoder.search(windows, encoding, self.trie, beam)
        members = self.trie.members[ids]  # [batch, beam, tracks that share an ID]
        scores = np.repeat(likelihood, members.shape[2], axis=1)
        pool = requests.best(scores, members.reshape(len(ids), -1), beam)
        if count := self.config.fresh_candidates:
            both = np.hstack([pool, fresh_tracks(requests, self.tracks, self.config.fresh_age, count)])
            pool = requests.first(both, beam + count)
        return pool

    def _order(self, windows: Windows, encoding: Encoding, candidates: Array, features: Tensor) -> Tensor:
        if self.config.ranker == "teacher":
            return self.teacher.scores(windows, candidates, features)
        return (
            self.ranking(windows, encoding, self.trie, candidates[:, None], features)[:, 0]
            @ self.teacher.head_weights
        )
