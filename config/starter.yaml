# Run this file with: genbounds run THIS_FILE --cores 2
# Every key is listed in docs/config-reference.md.

results_dir: results
device: auto # or cpu, or cuda
# data_dir: ~/data # holds mnist/ and fashion-mnist/; what is missing is downloaded

studies:
  my-study: # the name of its folder under results_dir
    data: {name: hyperspheres, dim: 100, radii: [1.0, 1.2], test_size: 4096}
    # data: {name: mnist, binary: true, label_noise: 0.0}
    # data: {name: file, path: mine.csv, label: COLUMN, test_fraction: 0.2}

    model: {name: mlp, hidden: [500], bias: true, init: xavier}
    # model: {name: mlp, hidden: [], front_end: gradients} # for images, as is {name: cnn}
    # model: {name: mine.py:MyModule}

    train:
      optimizer: sgd # or adam
      loss: sigmoid_ce # or softmax_ce, squared, logistic
      lr: 0.2
      batch_size: 1
      stop: {margin: 4, fraction: 0.99} # or {epochs: 20}, or {loss: 0.05}
      max_epochs: 1000 # a run that gets this far is marked, and left out of the slopes

    # One network is trained for each size and seed. Adding one later trains only the new ones.
    sizes: [256, 512, 1024]
    seeds: [0, 1]

    # Any setting, by its dotted name. Several make a full grid.
    # sweep: {train.batch_size: [1, 32]}

    analyses: # {} takes the defaults
      margin_bounds: {} # or {bounds: [bartlett17, path_norm, mine.py:my_bound]}
      s_prime: {} # for synthetic data only
      # pac_bayes: {} # certificates
      # scorecard: {} # grades every bound above
