# The bench of measures.yaml at about the published scale, for a cluster with GPUs.
studies:
  measures-cluster:
    description: Complexity measures of 1,728 convolutional networks that fit parts of CIFAR-10.
    data: {name: cifar10}
    model: {name: cnn, kernel: 3, stride: 2}
    train: {loss: softmax_ce, momentum: 0.9, batch_size: 32, shuffle: true, stop: {loss: 0.01}, max_epochs: 500}
    sizes: [6250, 12500, 25000, 50000]
    seeds: [0, 1, 2, 3, 4, 5, 6, 7]
    sweep:
      model.width: [128, 256, 384]
      model.depth: [2, 3, 4]
      train.lr: [0.002, 0.005, 0.01]
      train.weight_decay: [0, 0.0001]
    analyses:
      margin_bounds: {margin_rules: [median]}
      measures:
        examples: 5000
        # own: [mine.py:sharpness]
