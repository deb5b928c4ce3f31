# New tracks arrive with content but no history. Each recommender starts from the same two weeks of
# listening under a simple radio, then serves the world and retrains on what follows.
name: fresh_tracks
question: Do new releases get heard once a recommender trains only on itself?
days: 21
seeds: 3
primary:
  metric: fresh_share     # recommended plays that go to tracks under a week old
  smallest_effect: 0.2    # a fifth of the control's share
world:
  listeners: 1500
  tracks: 6000
  releases_per_day: 30    # about ten times the real rate, to have enough to measure
arms:
  cascade: {agent: cascade}   # the first arm is the control
  mobius: {agent: mobius}
  sona: {agent: sona}
  als: {agent: als}
