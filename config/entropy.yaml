# Entropy-SGD, Entropy-SGLD and private priors on binary MNIST, shortened to suit two cores.
studies:
  optimizers:
    description: Four optimisers at equal cost, with bounds from a private prior and a split prior.
    data: {name: mnist, binary: true}
    model: {name: mlp, hidden: [600, 600], init: truncated_normal}
    train: {batch_size: 128, shuffle: true, stop: {epochs: 10}, snapshots: [1, 2, 5]}
    sizes: [60000]
    cases:
      SGD: {train.loss: softmax_ce, train.lr: 0.05, train.momentum: 0.9}
      SGLD: {train.optimizer: sgld}
      Entropy-SGD:
        train.optimizer: entropy_sgd
        analyses.pac_bayes: {prior: split, epochs: 10}
      Entropy-SGLD:
        train.optimizer: entropy_sgld
        analyses.private_pac_bayes: &private {samples: 8, prior_draws: 8}
      Entropy-SGLD on random labels:
        data.label_noise: 1
        train.optimizer: entropy_sgld
        analyses.private_pac_bayes: *private
    analyses:
      trajectory: {}
      flatness: {noise: [0.003, 0.01, 0.03, 0.1, 0.3, 1], draws: 4}

  private-prior:
    description: At the same ε, a wider prior and a colder posterior, reached by annealing.
    data: {name: mnist, binary: true}
    model: {name: mlp, hidden: [600, 600], init: truncated_normal}
    train: {optimizer: entropy_sgld, lr: 0.003, inner_lr: 0.3, gamma: 0.24, stop: {epochs: 2}}
    sizes: [60000]
    cases:
      true labels: {}
      random labels: {data.label_noise: 1, analyses.private_pac_bayes.annealing_steps: 3000}
    analyses:
      private_pac_bayes:
        tau: 40000
        loss_bound: 2.5
        annealing_steps: 85000
        axes: principal
        step_size: 0.0004
        momentum: 0.95
        samples: 8
        thinning: 200

  privacy:
    description: What privacy costs. The published step sizes, at τ from the published √m up to m.
    data: {name: mnist, binary: true}
    model: {name: mlp, hidden: [600, 600], init: truncated_normal}
    train: {optimizer: entropy_sgld, lr: 0.003, inner_lr: 0.5, stop: {epochs: 3}}
    sizes: [60000]
    sweep: {train.tau: [245, 1000, 4000, 15000, 60000]}
    analyses:
      private_pac_bayes: {samples: 4, prior_draws: 4}

  thermal-noise:
    description: How thermal noise limits memorisation, on a subset and with a smaller network.
    data: {name: mnist, binary: true}
    model: {name: mlp, hidden: [300], init: truncated_normal}
    train: {optimizer: entropy_sgd, stop: {epochs: 150}}
    sizes: [1024]
    cases:
      Entropy-SGD: {}
      Entropy-SGD on random labels: {data.label_noise: 1}
      SGLD: {train.optimizer: sgld, train.lr: 0.3}
      SGLD on random labels: {train.optimizer: sgld, train.lr: 0.3, data.label_noise: 1}
    sweep: {train.thermal_noise: [0.0001, 0.005, 0.03, 0.1]}
