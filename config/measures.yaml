# A bench for generalization measures that runs on a laptop. To have a measure of your own ranked,
# fill in the last line and run it again: nothing is trained anew.
studies:
  measures:
    description: Complexity measures of 240 small convolutional networks that fit parts of CIFAR-10.
    data: {name: cifar10}
    model: {name: cnn, kernel: 3, stride: 2}
    train: {loss: softmax_ce, momentum: 0.9, batch_size: 32, shuffle: true, stop: {loss: 0.1}, max_epochs: 300}
    sizes: [200, 600, 1800]
    seeds: [0, 1, 2, 3, 4]
    sweep:
      model.width: [16, 32]
      model.depth: [2, 3]
      train.lr: [0.005, 0.02]
      train.weight_decay: [0, 0.003]
    analyses:
      margin_bounds: {margin_rules: [median]}
      measures:
        examples: 600
        # own: [mine.py:sharpness]
