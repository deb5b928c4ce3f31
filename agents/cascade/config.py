"""The cascade's settings."""

from collections.abc import Iterator
from typing import Any, ClassVar, Literal

from pydantic import Field

from simrec import MINUTE, Count, Duration

from ..argus.config import TeacherConfig
from ..shared.config import MAX_CANDIDATES, MAX_HISTORY, PartsConfig, Schedule, SourceCounts, Unused, because
from ..shared.sources import SOURCES
from .candidate_network import Neighbours, Network
from .preranker import TowerPreRanker
from .ranker import FeedForwardRanker, TeacherRanker


class CascadeConfig(PartsConfig):
    SHIPPED: ClassVar = {
        "source": {"network": Network, "neighbours": Neighbours, **SOURCES},
        "preranker": {"towers": TowerPreRanker},
        "ranker": {"mlp": FeedForwardRanker, "teacher": TeacherRanker},
    }
    PRESETS: ClassVar[dict[str, dict[str, Any]]] = {
        "workstation": {
            "width": 128,
            "hidden": [256, 128, 64],
            "negatives": 2048,
            "sources": {"network": 300, "neighbours": 100, "favourites": 100},
            "shortlist": 250,
            "training": {"warm_start": 5_000_000, "per_day": 250_000, "batch": 4096, "learning_rate": 0.003},
        },
        "paper": {
            "width": 256,
            "hidden": [1024, 512, 256],
            "negatives": 4096,
            "sources": {"network": 600, "neighbours": 200, "favourites": 100, "trending": 50, "fresh": 50},
            "shortlist": 400,
            "training": {
                "warm_start": 50_000_000,
                "per_day": 2_000_000,
                "batch": 8192,
                "learning_rate": 0.001,
            },
        },
    }

    training: Schedule = Schedule(warm_start=360_000, per_day=18_000, batch=1024)
    """All three stages, which train on the same batches."""
    width: Count = Field(48, ge=4, le=4096)
    """Length of a track's embedding."""
    history: Count = Field(192, ge=1, le=MAX_HISTORY)
    """Events whose embeddings the candidate network averages."""
    negatives: Count = Field(256, ge=1, le=100_000)
    """Sampled negatives for the candidate network."""
    log_q: bool = True
    """Whether sampled scores are corrected for how likely each track was to be drawn."""
    example_age: bool = True
    """Whether the network is told how old a training example is. When serving, the age is zero."""
    listener_cap: Count | None = Field(1000, ge=1)
    """Most events' worth of weight that one listener has in the network's training. null for no cap."""
    organic: bool = True
    """Whether the network and the ranker learn from organic plays too."""
    sources: SourceCounts = Field(
        default={"network": 80, "neighbours": 20, "favourites": 60, "trending": 10, "fresh": 10}
    )
    """Candidates taken from each source: the candidate network, the last enjoyed plays' neighbours in its
    embedding, the listener's own history, what everyone has enjoyed lately, tracks under a week old, and any
    from a plugin. 0 leaves a source out."""
    preranker: str = "towers"
    """The middle stage: two small towers that imitate the ranker, or a plugin's."""
    shortlist: Count = Field(100, ge=1, le=MAX_CANDIDATES)
    """Candidates that the pre-ranker passes on."""
    ranker: str = "mlp"
    """The last stage: `mlp`, the paper's feed-forward ranker; `teacher`, Cross-ARGUS; or a plugin's."""
    hidden: list[Count] = Field([64, 32], max_length=16)
    """Widths of the ranker's hidden layers."""
    pair_features: bool = True
    """Whether the ranker sees the listener's past with a candidate, its artist and its style."""
    time_loss: Literal["exact", "paper", "unweighted"] = "exact"
    """`paper` weights positives by time, which gives odds of E[T]/(1-P); `exact` also counts each
    positive as a negative, which gives E[T]; `unweighted` ignores time."""
    time_cap: Duration = Field(2 * MINUTE, gt=0)
    """Listening time beyond which a play gains no more weight, so that length alone does not win."""
    enjoy_weight: float = Field(1.0, ge=0)
    """Weight in the final score of a second head's log-odds that the play is not skipped."""
    like_weight: float = Field(0.3, ge=0)
    """Weight in the final score of a third head's log-odds of a like."""
    teacher: TeacherConfig = TeacherConfig()
    """Used if `ranker` is `teacher`."""

    def named_parts(self) -> Iterator[tuple[str, str, bool]]:
        yield from super().named_parts()
        yield "preranker", self.preranker, True
        yield "ranker", self.ranker, True

    def unused(self) -> Unused:
        yield from super().unused()
        if self.ranker != "teacher":
            yield "teacher", f"the ranker is {self.ranker}"
        if not issubclass(self.part_class("ranker", self.ranker), FeedForwardRanker):
            names = ("hidden", "time_loss", "time_cap", "enjoy_weight", "like_weight")
            yield from because(f"the ranker is {self.ranker}", *names)
        if self.time_loss == "unweighted":
            yield "time_cap", "time_loss is unweighted"
        if not self.training.trains:
            losses = ("negatives", "log_q", "example_age", "listener_cap", "time_loss", "time_cap", "losses")
            yield from because("training has no budget", *losses)
