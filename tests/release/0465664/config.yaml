# What the release 0465664 ran to make results.tar.gz. Do not edit: the keys depend on it.
checkpoint_seconds: 0
studies:
  spheres:
    data: &spheres {name: hyperspheres, dim: 5, radii: [1.0, 2.0], test_size: 64}
    model: &small {name: mlp, hidden: [8]}
    train: {batch_size: 4, stop: {epochs: 4}, snapshots: [2]}
    sizes: [200]
    analyses:
      s_prime: {slice_resolution: 8}
      pac_bayes: &quick {epochs: 3, mc_draws: 4000, prior: split}
      over_time: {}

  images:
    data: &images {name: file, path: images.npz, label: y, divisor: 255}
    model: *small
    train: &adam {optimizer: adam, lr: 0.02, loss: softmax_ce, batch_size: 8, stop: {epochs: 4}}
    sizes: [160]
    analyses:
      pick_to_learn: {growth: 0.5, epochs: 2, max_picks: 50}
    cases:
      kernel:
        model.front_end: {name: gradients, cells: 2, orientations: 4}
        analyses.disagreement: {}
      module:
        model: {name: net.py:Net, args: {width: 4}}
        analyses.pac_bayes: {epochs: 3, mc_draws: 200}
        analyses.code_length: {dimension: 20, epochs: 2}
        analyses.hold_out: {}

  elsewhere:
    data: {name: file, path: table.csv, test_path: test.csv, label: kind}
    model: {name: mlp, hidden: []}
    checkpoints: runs.csv
    analyses:
      margin_bounds: {margin_rules: [median]}
      pac_bayes: {epochs: 3, mc_draws: 4000}
      hold_out: {}

  private:
    data: *spheres
    model: *small
    train: {optimizer: entropy_sgld, batch_size: 10, stop: {epochs: 2}}
    sizes: [200]
    analyses:
      private_pac_bayes: {samples: 4, prior_draws: 4, thinning: 2}
