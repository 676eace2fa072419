# Nagarajan and Kolter's side experiments, on MNIST with a smaller network than the paper's.
studies:
  two-solutions:
    description: Two solutions from one initialisation, and margins on training and test data.
    data: &data {name: mnist}
    model: &model {name: mlp, hidden: [256, 256, 256], bias: false}
    train: {lr: 0.1, batch_size: 1, stop: {margin: 10}}
    sizes: &sizes [256, 1024, 4096]
    analyses:
      two_solutions: {}
      margin_distribution: {}

  squared-loss:
    description: The squared loss, stopped at a small mean loss.
    data: *data
    model: *model
    # The loss is a mean over ten logits, so this is 0.05 for an example.
    train: {loss: squared, lr: 0.1, batch_size: 1, stop: {loss: 0.005}}
    sizes: *sizes
    seeds: [0, 1]
    analyses:
      margin_bounds: {bounds: [bartlett17, neyshabur18], margin_rules: [median]}

  batch-size:
    description: How the growth of the bounds depends on the batch size.
    data: *data
    model: {name: mlp, hidden: [256], bias: false}
    train: {lr: 0.5, stop: {margin: 10}, max_epochs: 5000}
    sizes: *sizes
    seeds: [0, 1]
    sweep: {train.batch_size: [1, 8, 32]}
    analyses:
      margin_bounds: {}
