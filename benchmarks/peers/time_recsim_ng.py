"""RecSim NG's interest-evolution world: random slates under XLA, or its neural recommender in training."""

import sys

import tensorflow as tf
from recsim_ng.applications.recsys_partially_observable_rl import (
    corpus,
    interest_evolution_simulation,
    metrics,
    recommender,
    user,
)
from recsim_ng.core import network, value
from recsim_ng.entities.recommendation.recommender import BaseRecommender
from recsim_ng.lib.tensorflow import entity, field_spec, runtime
from recsim_ng.stories.recommendation_simulation import recs_story
from stopwatch import SLATE, best_rate

kind = sys.argv[1]
users = int(sys.argv[2])
items = int(sys.argv[3])
# Training keeps every step's scores, and in a large catalogue 100 steps of them take over 20 GB.
HORIZON = 10 if kind == "neural" and items > 10_000 else 100
CONFIG = {"num_users": users, "num_topics": 10, "num_docs": items, "slate_size": SLATE, "history_length": 15}


class RandomSlates(BaseRecommender):
    def initial_state(self, *_):
        return value.Value()

    next_state = initial_state

    def slate_docs(self, state, observation, docs):
        chosen = tf.random.uniform((users, SLATE), 0, items, tf.int32)
        return docs.map(lambda column: tf.gather(column, chosen))

    def specs(self):
        names = ("doc_id", "doc_topic", "doc_quality", "doc_features", "doc_length")
        slate = value.ValueSpec(**{name: field_spec.FieldSpec() for name in names})
        return slate.prefixed_with("slate").union(value.ValueSpec().prefixed_with("state"))


def story(policy):
    docs = corpus.CorpusWithTopicAndQuality(CONFIG).initial_state()

    def static_corpus(config):
        return corpus.StaticCorpus(config, docs)

    reward = metrics.ConsumedTimeAsRewardMetrics
    return recs_story(CONFIG, user.InterestEvolutionUser, static_corpus, policy, reward)


def random_rollout():
    graph = network.Network(story(RandomSlates))
    engine = runtime.TFRuntime(graph, graph_compile=False)

    def mean_reward():
        last_state = engine.execute(HORIZON)["metrics state"]
        return tf.reduce_mean(last_state.get("cumulative_reward"))

    return tf.function(mean_reward, jit_compile=True)


def training_rollout():
    tools = interest_evolution_simulation
    graph, weights = entity.story_with_trainable_variables(
        lambda: story(recommender.CollabFilteringRecommender)
    )
    optimizer = tools.reset_optimizer(1e-4)
    engine = tools.make_runtime(graph)
    trained = weights["Recommender"]
    step = tools.make_train_step(engine, HORIZON, users, trained, "cumulative_reward", optimizer)
    return lambda: step()[2]


rollout = {"random": random_rollout, "neural": training_rollout}[kind]()


def work():
    rollout().numpy()
    return dict.fromkeys(("requests", "decisions"), users * HORIZON)


best_rate(work)
