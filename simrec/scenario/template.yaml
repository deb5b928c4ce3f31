# yaml-language-server: $schema=simrec.schema.json
# Try it with `simrec check FILE`, then `simrec run FILE --quick`. Every key but `arms` has a default.
question: Does exploring widen what gets played, and what does it cost listeners?

days: 7        # that each arm runs, after two weeks of warm-up under a simple radio
seeds: 5       # worlds to draw; more of them give narrower intervals

primary:                  # the one comparison that gets a verdict
  metric: coverage        # or true_utility, listening_minutes, fresh_share, gini, ...
  smallest_effect: 0.02   # a difference under 2% of the control does not matter

world:
  listeners: 500
  tracks: 20000             # new ones are released at the real rate, 0.05% of this a day
  # background_share: 0.6   # more listeners leave music on unattended

service:
  train_every: 6h

# Each arm is a copy of the world. The first is the control. `simrec list` names the agents.
arms:
  plain: {agent: als}
  exploring: {agent: als, remedies: {explore: 0.1}}
  # larger: {agent: als, settings: {factors: 256}}
  # frozen: {agent: als, frozen: true}
  # borrowing: {agent: als, learns_from: exploring}

figures:
  - {kind: scatter, metric: true_utility, against: coverage}

# Repeat the study for each value of any setting:
# sweep:
#   arms.exploring.remedies.explore: [0.02, 0.1, 0.3]
