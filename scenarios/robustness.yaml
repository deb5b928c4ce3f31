# Each seed draws every assumed parameter of the world from its plausible range.
name: robustness
question: Does the order of three simple recommenders depend on what was assumed about listeners?
days: 3
seeds: 40
robustness: true
world: {listeners: 800, tracks: 32000}
arms:
  als: {agent: als}
  itemknn: {agent: itemknn}
  popular: {agent: popular}
