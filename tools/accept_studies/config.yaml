# What `make accept` compares: each trainer, optimiser, loss, model, data set and front end.
# A path of the costly stages that no study here takes can change unnoticed, so add a case with it.
device: cpu
studies:
  spheres:
    data: {name: hyperspheres, dim: 5, radii: [1.0, 2.0], test_size: 64, label_noise: 0.01}
    model: {name: mlp, hidden: [8]}
    train: {batch_size: 16, stop: {epochs: 3}}
    sizes: [4200] # more than the stopping rule looks at, and than one batch of draws
    cases:
      delayed:
        train: {batch_size: 1, stop: {margin: 1, fraction: 0.9}, max_epochs: 4}
        analyses: {s_prime: {}, pac_bayes: {epochs: 2, mc_draws: 9000}}
      squared: {train.loss: squared, train.stop: {loss: 0.1}, train.max_epochs: 4}
      logistic:
        train.loss: logistic
        model.init: truncated_normal
        analyses.pac_bayes: {epochs: 2, objective: sqrt, shared_variance: true, monte_carlo: whole_network, mc_draws: 5}
      sparse:
        model: {name: mlp, hidden: [6, 5], bias: false}
        train: {loss: softmax_ce, lr: 0.02, batch_size: 1, stop: {epochs: 2}}
        analyses.pac_bayes: {epochs: 2, objective: linear, prior: split, axes: principal, mc_draws: 5000}
      momentum:
        {train.momentum: 0.5, train.shuffle: true, train.snapshots: [1], analyses.over_time: {}}
      diverging: {train.loss: squared, train.lr: 1e9, analyses.pac_bayes: {}}
      module:
        model: {name: net.py:normalised}
        train: {optimizer: net.py:rmsprop, lr: 0.01, schedule: step, stop: {epochs: 2}}
        analyses: {s_prime: {}, pac_bayes: {epochs: 2, mc_draws: 200}}
      output-bias: {model.bias: output, train.output_bias_lr: 0.5}
      own-distribution:
        data: {name: net.py:draw, test_size: 64, label_noise: 0.1, clean_test: true}
      sgld: {train.optimizer: sgld, train.decay: 0.1}
      entropy_sgd: {train.optimizer: entropy_sgd}
      entropy_sgld:
        train.optimizer: entropy_sgld
        train.snapshots: [2]
        analyses.private_pac_bayes:
          {samples: 4, thinning: 2, tau: 300, annealing_steps: 520, momentum: 0.5, axes: principal}

  deterministic:
    data: {name: file, path: images.npz, label: y, divisor: 255}
    model: {name: mlp, hidden: [4]}
    train: {optimizer: adam, lr: 0.02, loss: softmax_ce, batch_size: 8, stop: {epochs: 1}}
    sizes: [120]
    analyses:
      pick_to_learn: {growth: 0.5, epochs: 2, max_picks: 50}
      code_length: {dimension: 20, epochs: 2}
    cases:
      mlp: {}
      kernel: {analyses.pick_to_learn.learner: kernel}
      cnn:
        model: {name: cnn, channels: [2, 3], kernel: 2, hidden: [4]}
        analyses.pac_bayes: {epochs: 3, axes: every_layer, mc_draws: 500}
      own: {model: {name: net.py:normalised}, analyses.pick_to_learn.order: nearest}
      lenet: {model: {name: lenet, channels: [2], hidden: []}, analyses.pick_to_learn.order: random}
      resnet: {model: {name: resnet, channels: [2]}, analyses.pick_to_learn.stops: [20, 40]}

  closed-form:
    train: one_step
    sizes: [16]
    cases:
      linear:
        data: {name: linear-example, noise_dim: 30, test_size: 32}
        model: linear
        analyses.pac_bayes: {epochs: 2, mc_draws: 100}
      exponential: {data: {name: exponential-example, dim: 8, test_size: 32}, model: exponential}
    analyses:
      s_prime: {}

  files:
    data: {name: file, path: images.npz, label: y, divisor: 255}
    train: &adam {optimizer: adam, lr: 0.02, loss: softmax_ce, batch_size: 8, stop: {epochs: 2}}
    model: {name: mlp, hidden: [], init: zeros}
    sizes: [120]
    cases:
      cnn:
        model: {name: cnn, channels: [2, 3], kernel: 2, hidden: [4]}
        train: &private {optimizer: entropy_sgld, batch_size: 6, stop: {epochs: 2}}
        analyses: &certified
          pac_bayes: {epochs: 2, prior: split, mc_draws: 500}
          private_pac_bayes: {samples: 4, prior_draws: 4, thinning: 2}
      own: {model: {name: net.py:net}, train: *private, analyses: *certified}
      gradients:
        model.front_end:
          {name: gradients, cells: 2, deskew: true, equal_width: 0.5, pixel_power: 0.5, contrast: 0.5,
           brightness: 0.5, scales: [0.5, 1], sharpness: 2, kernel_features: 20}
      scattering: {model.front_end: {name: scattering, cells: 2, orientations: 3}}
      table: {data: {name: file, path: table.csv, label: kind, replacement: true, label_noise: 0.1}}

  colours:
    data: &colours
      {name: file, path: colours.npz, features: x, label: y, test_features: xt, test_label: yt, divisor: 255}
    train: {optimizer: adamw, schedule: cosine, stop: {epochs: 2}}
    sizes: [all]
    cases:
      lenet:
        model: {name: lenet, channels: [2], hidden: [4], dropout: 0.1}
        train.augment: [flip, crop]
        analyses.pac_bayes: &drawn {epochs: 2, mc_draws: 20}
      private-lenet:
        model: {name: lenet, channels: [2], hidden: []}
        train: *private
        analyses.private_pac_bayes: {samples: 4, prior_draws: 4, thinning: 2}
      resnet: {model: {name: resnet, channels: [2, 3]}, analyses.pac_bayes: *drawn}
      gradients: {model: {name: mlp, hidden: [], front_end: {name: gradients, cells: 2}}}
      pretrained: {model: {name: mlp, hidden: [], front_end: {name: pretrained, model: backbone, size: 16}}}
      weights: {model: {name: mlp, hidden: [], weights: initial.safetensors}}

  elsewhere:
    data: *colours
    checkpoints: runs.csv
    cases:
      mlp: {model: {name: mlp, hidden: []}}
      own: {model: {name: net.py:linear}}

  public:
    model: {name: mlp, hidden: [4]}
    train: {stop: {epochs: 1}}
    sizes: [64]
    cases:
      mnist: {data: {name: mnist, binary: true}}
      fashion-mnist: {data: fashion-mnist}
      cifar10: {data: cifar10}
      deformed-mnist: {data: deformed-mnist}

  texts:
    data: {name: file, path: texts.csv, text: text, tokenizer: bytes, context: 16}
    risk: {name: next_token, per: token}
    train: {optimizer: adam, batch_size: 32, stop: {epochs: 1}}
    sizes: [60]
    cases:
      lstm: {model: {name: lstm, embedding: 4, hidden: [4]}}
      transformers: {model: {name: transformers, model: causal, lora: {r: 1, fan_in_fan_out: true}}}
    analyses:
      code_length: {dimension: 20, epochs: 1, subsample: 50}
      pac_bayes: {epochs: 1, mc_draws: 20, mc_batch: 2}

  listed:
    data: {name: file, path: images.npz, label: y, divisor: 255}
    train: {optimizer: adam, loss: softmax_ce, precision: bfloat16, stop: {epochs: 1}}
    sizes: [20]
    analyses: {tightest: {}}
    cases:
      mlp: {model: {name: mlp, hidden: [4]}}
      cnn: {model: {name: cnn, channels: [2], kernel: 2}}
      own: {model: {name: net.py:normalised}}
      lenet: {data: *colours, model: {name: lenet, channels: [2], hidden: []}}
      resnet: {model: {name: resnet, channels: [2]}}
      vgg:
        model: {name: vgg, channels: [2], convolutions: 1}
        analyses.pac_bayes: {prior: split, prior_epochs: 2, epochs: 1, mc_draws: 20, networks: 4}
        analyses.code_length: {dimension: 20, epochs: 1, precision: bfloat16}
        analyses.pick_to_learn: {growth: 0.5, epochs: 1}
