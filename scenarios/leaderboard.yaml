# Every agent at its default settings, on the default world. No agent was tuned on these seeds.
name: leaderboard
question: Do the neural recommenders give listeners more than well-tuned simple ones?
days: 14
seeds: 5
arms:
  itemknn: {agent: itemknn}   # the control
  als: {agent: als}
  cascade: {agent: cascade}
  mobius: {agent: mobius}
  sona: {agent: sona}
  repeat: {agent: repeat}
  popular: {agent: popular}
  random: {agent: random}
  oracle: {agent: oracle}     # knows the hidden truth
