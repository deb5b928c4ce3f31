"""The name, unit and meaning of every metric, in the order that tables and reports use."""

from typing import NamedTuple


class Metric(NamedTuple):
    label: str
    unit: str
    meaning: str
    # A cumulative metric is summed up by its last day's value, and any other by its mean over days.
    cumulative: bool = False


PER_LISTENER = "per listener per day"

# fmt: off
METRICS = {
    "true_utility": Metric("True utility", f"utility {PER_LISTENER}",
        "Hidden enjoyment of recommended plays, per listener present at the start, those who left included. "
        "A play no better than silence counts zero."),
    "utility_per_play": Metric("Utility per play", "utility",
        "Mean hidden enjoyment of a recommended play. Below zero is worse than silence."),
    "listening_minutes": Metric("Listening time", f"minutes {PER_LISTENER}",
        "All listening, organic included, per listener present at the start."),
    "active_users": Metric("Active users", "listeners",
        "Listeners who heard at least 7 minutes that day."),
    "retention": Metric("Retention", "share",
        "Listeners present at the start who have not left for good.", cumulative=True),
    "skip_rate": Metric("Skip rate", "share",
        "Recommended plays that stopped before half of the track."),
    "like_rate": Metric("Like rate", "share", "Recommended plays that were liked."),
    "dislike_rate": Metric("Dislike rate", "share", "Recommended plays that were disliked."),
    "organic_share": Metric("Organic share", "share", "Plays that listeners chose for themselves."),
    "coverage": Metric("Coverage", "share", "Released tracks with at least one recommended play that day."),
    "gini": Metric("Gini", "0 to 1",
        "Inequality of the day's recommended plays across all released tracks. 0 is equal."),
    "diversity": Metric("Diversity per listener", "cosine distance",
        "Mean distance in hidden style between two of one listener's recommended plays that day."),
    "discovery": Metric("Discovery", "share",
        "Recommended plays of a track that was new to the listener, and that they heard at least half of."),
    "fresh_share": Metric("Fresh share", "share",
        "Recommended plays that went to tracks released in the last 7 days."),
    "fresh_reach": Metric("Fresh reach", "share",
        "Releases heard by 10 listeners in their first week, organic plays included, of those released "
        "during the study and observed that long.", cumulative=True),
    "fresh_recommended": Metric("Recommended in first week", "share",
        "Releases recommended at least once in their first week, by Kaplan-Meier, so that those never "
        "served count.", cumulative=True),
    "empty_share": Metric("Empty places", "share",
        "Places in queues that the agent had no track for. Nothing is put there in its stead."),
    "delay_median": Metric("Training delay, median", "minutes",
        "From a play to the first weights trained on it."),
    "delay_p99": Metric("Training delay, p99", "minutes", "The 99th percentile of the same."),
    "teacher_recall": Metric("Teacher Recall", "share",
        "Overlap of the student's and the teacher's top 10 within the generator's pool. "
        "It says nothing of the pool's quality."),
    "teacher_recall_chance": Metric("Teacher Recall by chance", "share",
        "What a random order would score: 10 over the size of the pool."),
    "code_use": Metric("Code use", "share",
        "Codes that some track uses, over all levels of the semantic IDs."),
    "code_collisions": Metric("Code collisions", "share",
        "Tracks that share their semantic ID with another."),
    "index_recall": Metric("Index recall", "share", "Exact search's best tracks that the index also found."),
    "index_bytes": Metric("Index size", "bytes", "Memory of the retrieval index."),
    "lost_at_sources": Metric("Lost at the sources", "share",
        "The oracle's queue that no candidate source or generator proposed."),
    "lost_at_preranker": Metric("Lost at the pre-ranker", "share",
        "The oracle's queue that was proposed, then dropped by the pre-ranker."),
    "lost_at_ranker": Metric("Lost at the ranker", "share",
        "The oracle's queue that reached the final ranking and was not served."),
    "offline_recall": Metric("Offline recall", "share",
        "Tracks enjoyed in the next 10 logged plays that are in the agent's top 10."),
    "offline_ndcg": Metric("Offline NDCG", "0 to 1", "The same hits, discounted by their rank."),
    "offline_coverage": Metric("Offline coverage", "share", "Tracks in at least one of those top tens."),
    "offline_relevance": Metric("Offline relevance", "cosine",
        "Content similarity of a served track to the nearest of the listener's last 20 enjoyed plays."),
    "offline_auc": Metric("Offline AUC", "0 to 1",
        "Chance that a logged impression that was enjoyed scores above one that was not."),
    "offline_pair_accuracy": Metric("Weighted pair accuracy", "0 to 1",
        "Adjacent logged impressions put in the right order, weighted by the gap in their grades: "
        "like, play, skip, dislike."),
    "offline_teacher_recall": Metric("Offline Teacher Recall", "share",
        "Teacher Recall on the logged requests."),
    "offline_teacher_recall_chance": Metric("Offline Teacher Recall by chance", "share",
        "What a random order would score there."),
}
# fmt: on


def describe(name: str) -> Metric:
    """A metric's definition. An agent may report diagnostics of its own, which have only a name."""
    return METRICS.get(name) or Metric(name, "", "Reported by the agent.")
