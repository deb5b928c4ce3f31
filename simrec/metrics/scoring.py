"""All the offline metrics of one agent in a study."""

from simrec.events import Events
from simrec.metrics.counterfactual import RewardModel, Unsupported, off_policy
from simrec.metrics.offline import Replay, ranking_metrics, score_retrieval
from simrec.service.remedies import Remedied


def score_offline(agent: Remedied, past: Events, later: Events) -> tuple[dict[str, float], str]:
    """Score an agent on the incumbent's `later` events, leaving it to serve as if it had not been scored.

    It returns the metrics, and the reason if the off-policy estimates are refused.
    """
    setup = agent.setup
    # A reference would be judging the past by the present truth, unless only its teacher knows that.
    if setup.truth and agent.inner.second_model(agent.inner.config) is None:
        return {}, ""
    generators = [agent.rng.bit_generator, agent.inner.rng.bit_generator]
    states = [generator.state for generator in generators]

    replay = Replay(past, later, setup.catalogue, setup.no_repeat)
    metrics = score_retrieval(agent, replay).metrics
    metrics |= ranking_metrics(agent, replay)
    for name, value in agent.diagnostics().items():
        if name.startswith("teacher_"):
            metrics[name] = value
    refusal = ""
    model = RewardModel(past, listeners=setup.capacity.listeners, tracks=setup.capacity.tracks)
    try:
        metrics |= off_policy(agent, replay, model)
    except Unsupported as reason:
        refusal = str(reason)

    agent.diagnostics()  # discards what scoring added to them
    for generator, state in zip(generators, states, strict=True):
        generator.state = state
    return {f"offline_{name}": value for name, value in metrics.items()}, refusal
