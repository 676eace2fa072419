# Certificates for networks with pooling, skips and batch norm.
studies:
  lenet:
    description: A small LeNet with max-pooling, a prior that saw no data, and default settings.
    data: {name: mnist}
    model: {name: lenet, channels: [8, 16], hidden: []}
    train: &brief
      {optimizer: sgd, lr: 0.01, momentum: 0.9, loss: softmax_ce, batch_size: 100, shuffle: true, stop: {epochs: 2}}
    sizes: [all]
    analyses: {pac_bayes: {}, hold_out: {}, margin_bounds: {margin_rules: [median]}}

  resnet:
    description: A small ResNet with batch norm, and a prior that saw no data.
    data: {name: mnist}
    model: {name: resnet, channels: [8, 16], stride: 2}
    train: *brief
    sizes: [all]
    analyses: {pac_bayes: {epochs: 10}, hold_out: {}, margin_bounds: {margin_rules: [median]}}
