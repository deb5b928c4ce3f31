question: Does a sequence model beat a chart?
days: 3
world: {listeners: 500, tracks: 2000}
arms:
  popular: {agent: popular}
  sasrec: {agent: sasrec, settings: {dropout: 0.2, training: {warm_start: 200000}}}
