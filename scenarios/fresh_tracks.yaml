# New tracks arrive with content but no history. Each recommender starts from the same two weeks of
# listening under a simple radio, then serves the world and retrains on what follows. Sona's authors
# suspect that its discovery held up only because it also trained on the old system's log.
name: fresh_tracks
question: Do new releases get heard once a recommender trains only on itself?
days: 21
seeds: 3
primary:
  metric: fresh_share     # recommended plays that go to tracks under a week old
  smallest_effect: 0.2    # a fifth of the control's share
arms:
  cascade: {agent: cascade}   # the first arm is the control
  mobius: {agent: mobius}
  sona: {agent: sona}
  sona_fed: {agent: sona, learns_from: cascade}
  sona_fresh: {agent: sona, settings: {fresh_candidates: 10}}
  als: {agent: als}
contrasts:
  the cascade's log: {of: sona_fed, minus: sona}
  a fresh source: {of: sona_fresh, minus: sona}
figures:
  - {kind: curve, metric: recommended_by_age}
  - {kind: contrasts, metric: fresh_share}
  - {kind: curve, metric: reach_by_quality}
