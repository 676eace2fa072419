# What the release 6de2454 ran to make results.tar.gz. Do not edit: the keys depend on it.
checkpoint_seconds: 0
studies:
  spheres:
    data: &spheres {name: hyperspheres, dim: 5, radii: [1.0, 2.0], test_size: 64}
    model: &small {name: mlp, hidden: [8]}
    train: {batch_size: 4, stop: {epochs: 4}, snapshots: [2]}
    sizes: [200]
    cases:
      plain: {}
      split: {analyses.pac_bayes.prior: split}
    analyses:
      margin_bounds: {gamma: 0.5}
      margin_distribution: {bins: 4}
      s_prime: {slice_resolution: 8}
      two_solutions: {points: 3}
      flatness: {noise: [0.1], draws: 2}
      trajectory: {}
      pac_bayes: &quick {epochs: 3, mc_draws: 4000}
      scorecard: {}

  images:
    data: {name: file, path: images.npz, label: y, divisor: 255}
    model: *small
    train: {optimizer: adam, lr: 0.02, loss: softmax_ce, batch_size: 8, stop: {epochs: 4}}
    sizes: [160]
    cases:
      cnn: {model: {name: cnn, channels: [2, 3], kernel: 2, stride: 2}}
      features:
        model.front_end: {name: gradients, cells: 2, orientations: 4}
        analyses.pac_bayes.axes: principal
      own: {model: {name: net.py:Net, args: {width: 4}}}
    analyses:
      margin_bounds: {margin_rules: [median]}
      pac_bayes: *quick

  private:
    data: *spheres
    model: *small
    train: {optimizer: entropy_sgld, batch_size: 10, stop: {epochs: 2}}
    sizes: [200]
    analyses:
      private_pac_bayes: {samples: 4, prior_draws: 4, thinning: 2}
