# Certificates for deterministic predictors, at confidence 0.965. Each row pays for its whole grid,
# and the test set chose nothing. The front ends are those of records.yaml, so its keys for them are
# paid for again.
studies:
  mnist-binary:
    description: A kernel machine on fixed features, learned from picks.
    data: {name: mnist, binary: true}
    model:
      name: mlp
      hidden: []
      front_end:
        name: gradients
        deskew: true
        equal_width: 0.5
        orientations: 12
        sharpness: 4
        cells: 5
        contrast: 0.5
        brightness: 0.25
    train: &adam {optimizer: adam, loss: softmax_ce, lr: 0.01, batch_size: 250, shuffle: true, stop: {epochs: 3}}
    sizes: [all]
    analyses:
      pick_to_learn:
        bandwidth: 1
        grid: &kernels
          model.front_end.name: [gradients, scattering]
          model.front_end.deskew: [false, true]
          model.front_end.equal_width: [0, 0.5, 1]
          model.front_end.pixel_power: [0.25, 0.5, 1]
          model.front_end.orientations: [4, 6, 8, 12, 16]
          model.front_end.scales: [[0.5], [0.7], [1], [1.4], [0.5, 1.4], [0.7, 2], [0.5, 1, 2]]
          model.front_end.sharpness: [1, 2, 4, 8]
          model.front_end.octaves: [1, 2, 3]
          model.front_end.second_order: [0, 0.5, 1]
          model.front_end.cells: [4, 5, 7, 9, 11]
          model.front_end.overlap: [0.35, 0.5, 0.7]
          model.front_end.power: [0.3, 0.5, 0.75, 1]
          model.front_end.centring: [0, 0.5, 1]
          model.front_end.contrast: [0, 0.5, 1]
          model.front_end.brightness: [0, 0.25, 0.5]
          analyses.pick_to_learn.bandwidth: [0.5, 0.7, 1, 1.4]
          analyses.pick_to_learn.ridge: [0.001, 0.01, 0.1, 1]
          analyses.pick_to_learn.order: [worst, nearest, random]
          analyses.pick_to_learn.growth: [0.005, 0.02, 0.05]

  mnist:
    description: A kernel machine on fixed features, learned from picks.
    data: {name: mnist}
    model:
      name: mlp
      hidden: []
      front_end: &digits
        {name: gradients, deskew: true, equal_width: 0.5, orientations: 16, sharpness: 8, contrast: 0.5}
    train: *adam
    sizes: [all]
    analyses:
      pick_to_learn: {bandwidth: 1, grid: *kernels}

  fashion-mnist:
    description: A kernel machine on fixed features, learned from picks.
    data: {name: fashion-mnist}
    model:
      name: mlp
      hidden: []
      front_end:
        name: gradients
        pixel_power: 0.5
        orientations: 12
        scales: [0.5, 1.4]
        sharpness: 4
        overlap: 0.35
        power: 0.3
        centring: 0.5
        brightness: 0.25
    train: *adam
    sizes: [all]
    analyses:
      pick_to_learn: {bandwidth: 1, order: nearest, growth: 0.05, grid: *kernels}

  mnist-cnn:
    description: Every kind of certificate for one small LeNet, trained end to end.
    data: {name: mnist}
    model: {name: lenet, channels: [8, 16], hidden: []}
    train:
      optimizer: adamw
      loss: softmax_ce
      lr: 0.003
      weight_decay: 0.1
      schedule: cosine
      augment: [crop]
      crop_padding: 1
      batch_size: 32
      shuffle: true
      stop: {epochs: 2}
    sizes: [all]
    analyses:
      pick_to_learn:
        delta: 0.025
        growth: 0.1
        epochs: 10
        grid:
          model.channels: &channels [[4, 8], [6, 12], [8, 16], [16, 32], [32, 32]]
          model.hidden: [[], [64]]
          train.lr: [0.001, 0.003, 0.01]
          train.weight_decay: [0.01, 0.1, 1]
          train.crop_padding: [1, 2]
          analyses.pick_to_learn.growth: [0.05, 0.1, 0.2]
          analyses.pick_to_learn.epochs: [5, 10, 20, 40]
          analyses.pick_to_learn.order: [worst, nearest, random]
      code_length:
        grid: &networks {model.channels: *channels, model.hidden: [[], [64]]}
      pac_bayes: {epochs: 10, mc_draws: 6000, grid: *networks}
      disagreement: {delta: 0.01}

  mnist-unchanged:
    description: A LeNet trained on every label, certified by how seldom a kernel machine differs.
    data: {name: mnist}
    model: {name: lenet, channels: [16, 32], hidden: [64]}
    train:
      optimizer: adamw
      loss: softmax_ce
      lr: 0.003
      weight_decay: 0.05
      schedule: cosine
      augment: [crop]
      crop_padding: 2
      batch_size: 100
      shuffle: true
      stop: {epochs: 6}
    sizes: [all]
    analyses:
      pick_to_learn:
        learner: kernel
        front_end: *digits
        bandwidth: 1
        delta: 0.025
        candidates: 10581580800  # the grid of the study mnist, which chooses these settings
      disagreement: {delta: 0.01}
