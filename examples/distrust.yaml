question: How much more do listeners skip if bad recommendations cost their trust?
days: 7
primary: {metric: skip_rate}
world:
  listeners: 500
  tracks: 20000
  mechanisms:
    distrust: {step: 0.1}
arms:
  radio: {agent: radio}
  exploring: {agent: radio, remedies: {explore: 0.3}}
sweep:
  world.mechanisms.distrust.strength: [0, 3]   # 0 is the control: distrust that changes nothing
