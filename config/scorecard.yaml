# Norm bounds and PAC-Bayes certificates on the same networks, graded on whether they follow the
# test error. To grade a bound of your own, add its file.py:name to the list of bounds.
studies:
  scorecard:
    description: Every bound against size, width and label noise, on networks that fit their labels.
    model: {name: mlp}
    sizes: [500, 2000, 8000]
    seeds: [0, 1]
    cases:
      hyperspheres:
        data: &spheres {name: hyperspheres, dim: 100, radii: [1.0, 1.2]}
        train: &one-by-one {lr: 0.2, batch_size: 1, stop: {margin: 4}}
      binary MNIST:
        data: {name: mnist, binary: true}
        train: {lr: 0.3, batch_size: 16, stop: {margin: 2}}
        analyses.pac_bayes.axes: principal
    sweep:
      model.hidden: [[128], [256], [512]]
      data.label_noise: [0, 0.1, 0.2]
    analyses:
      scorecard: {}
      pac_bayes: &posterior {epochs: 20, mc_draws: 100000}
      margin_bounds:
        bounds: [bartlett17, neyshabur18, neyshabur19, golowich18, path_norm, parameter_count, vc_dimension]
        margin_rules: [target]

  bulges:
    description: Does the noise that makes a certificate possible also erase the failure on S′?
    data: *spheres
    model: {name: mlp, hidden: [256]}
    train: *one-by-one
    sizes: [500, 1000, 2000, 4000, 8000, 16000]
    seeds: [0, 1]
    analyses:
      pac_bayes: *posterior
      s_prime: {slices: false}
