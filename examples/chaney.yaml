question: Does retraining on its own recommendations make listeners more alike?
days: 50
warmup_days: 10
primary: {metric: cumulative_overlap}
world:
  listeners: 100
  tracks: 10
  releases_per_day: 10
  listener_model: chaney
incumbent: {agent: random}
service: {no_repeat: 100, train_every: 24h, replay: 100d}
arms:
  random: {agent: random}
  trained_once: {agent: popular, frozen: true}
  retrained: {agent: popular}
