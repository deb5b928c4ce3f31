question: What do a source, a ranker and a loss term of my own change?
days: 3
world: {listeners: 500, tracks: 2000}
service: {budget: 0.3}
arms:
  cascade: {agent: cascade}
  with_source: {agent: cascade, settings: {sources: {same_artist: 40}}}
  with_ranker: {agent: cascade, settings: {ranker: short_first, components: {short_first: {penalty: 1}}}}
  sona: {agent: sona}
  sona_with_source: {agent: sona, settings: {sources: {same_artist: 40}}}
  sona_with_loss: {agent: sona, settings: {losses: {fresh_prior: 0.3}}}
contrasts:
  the source: {of: with_source, minus: cascade}
  the ranker: {of: with_ranker, minus: cascade}
  the source in Sona: {of: sona_with_source, minus: sona}
  the loss term: {of: sona_with_loss, minus: sona}
