studies:
  trial:
    data: {name: mine.py:draw, args: {dim: 1000}}
    model: {name: mlp, hidden: [100]}
    train: {lr: 1, stop: {epochs: 100}}
    sizes: [50, 100, 200, 400]
    seeds: [0, 1]
    analyses:
      margin_bounds: {bounds: [mine.py:hopeful, bartlett17], margin_rules: [median]}
      s_prime: {mirror: mine.py:mirror}
