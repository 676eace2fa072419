# Nagarajan and Kolter's open question: do the norm bounds stop growing once the examples outnumber
# the parameters? These networks have 12,730, 50,890 and 203,530. The narrow ones cannot reach a
# target margin on so much data, so all train for the same epochs and take their median margin.
studies:
  large-m:
    description: Norm bounds on deformed MNIST, up to far more examples than parameters.
    data: {name: deformed-mnist}
    model: {name: mlp}
    train: {loss: softmax_ce, lr: 0.1, batch_size: 32, shuffle: true, stop: {epochs: 15}}
    sizes: [3750, 15000, 60000, 240000, 480000, 960000]
    seeds: [0, 1]
    sweep:
      model.hidden: [[16], [64], [256]]
    analyses:
      margin_bounds:
        bounds: [bartlett17, neyshabur18, neyshabur19, golowich18, parameter_count]
        margin_rules: [median]
