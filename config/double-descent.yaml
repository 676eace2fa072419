# As a network gets wider, its test error can fall, rise until it just fits the noisy labels, and
# fall again (Belkin et al., 2019; Nakkiran et al., 2020). Does any bound follow that curve?
studies:
  double-descent:
    description: Errors and bounds against the width, on MNIST with a fifth of the labels redrawn.
    data: {name: mnist, label_noise: 0.2, clean_test: true}
    model: {name: mlp}
    train: {loss: softmax_ce, lr: 0.005, batch_size: 1, shuffle: true, stop: {epochs: 300}}
    sizes: [8000]
    seeds: [0, 1, 2]
    sweep:
      model.hidden: [[3], [4], [6], [8], [12], [16], [24], [32], [48], [64], [128], [256]]
    analyses:
      margin_bounds:
        bounds: [bartlett17, neyshabur18, neyshabur19, path_norm, parameter_count]
        margin_rules: [median]
      against: {setting: model.hidden}
