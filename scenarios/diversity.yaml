# The oracle is the control, since listeners with like tastes should overlap somewhat under any good policy.
name: diversity
question: Does retraining make listeners more alike, and listening more concentrated?
days: 21
seeds: 4
primary: {metric: homogenisation, smallest_effect: 0.1}
arms:
  oracle: {agent: oracle}
  popular: {agent: popular}
  als: {agent: als}
  cascade: {agent: cascade}
  frozen: {agent: cascade, frozen: true}
  penalised: {agent: cascade, remedies: {exposure_penalty: 0.5}}
contrasts:
  retraining: {of: cascade, minus: frozen}
  exposure penalty: {of: penalised, minus: cascade}
  cascade, late minus early: {of: {arm: cascade, period: late}, minus: {arm: cascade, period: early}}
  als, late minus early: {of: {arm: als, period: late}, minus: {arm: als, period: early}}
  frozen, late minus early: {of: {arm: frozen, period: late}, minus: {arm: frozen, period: early}}
  niche minus mainstream: {of: {arm: cascade, group: niche}, minus: {arm: cascade, group: mainstream}}
figures:
  - {kind: trend, metric: homogenisation}
  - {kind: difference, metric: homogenisation}
  - {kind: contrasts, metric: coverage}
  - {kind: contrasts, metric: popularity_amplification}
