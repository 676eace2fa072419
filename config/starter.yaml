# Run this file with: genbounds run THIS_FILE --cores 2
# Every key is listed in docs/reference/keys.md.

results_dir: results
device: auto # or cpu, or cuda
# data_dir: ~/data # holds mnist/, fashion-mnist/ and cifar10/; what is missing is downloaded

studies:
  my-study: # the name of its folder under results_dir
    data: {name: hyperspheres, dim: 100, radii: [1.0, 1.2], test_size: 4096}
    # data: {name: mnist, binary: true, label_noise: 0.0}
    # data: {name: cifar10}
    # data: {name: file, path: mine.csv, label: COLUMN, test_fraction: 0.2} # or test_path: test.csv

    model: {name: mlp, hidden: [500], bias: true, init: xavier}
    # model: {name: mlp, hidden: [], front_end: gradients} # for images, as are cnn, lenet and resnet
    # model: {name: mine.py:MyModule, input: shaped, weights: body.safetensors, pretrained: true}

    train:
      optimizer: sgd # or adam
      loss: sigmoid_ce # or softmax_ce, squared, logistic
      lr: 0.2
      batch_size: 1
      stop: {margin: 4, fraction: 0.99} # or {epochs: 20}, or {loss: 0.05}
      max_epochs: 1000 # a run that gets this far is marked, and left out of the slopes
    # The above is Nagarajan and Kolter's recipe. A usual one for images today:
    # train:
    #   {optimizer: adamw, lr: 0.001, weight_decay: 0.05, schedule: cosine, loss: softmax_ce,
    #    batch_size: 128, shuffle: true, augment: [flip, crop], stop: {epochs: 30}}

    # One network is trained for each size and seed. Adding one later trains only the new ones.
    sizes: [256, 512, 1024] # or [all]
    seeds: [0, 1]
    # checkpoints: runs.csv # networks trained elsewhere, in place of train, sizes and seeds

    # Any setting, by its dotted name. Several make a full grid.
    # sweep: {train.batch_size: [1, 32]}

    analyses: # {} takes the defaults
      margin_bounds: {} # or {bounds: [bartlett17, path_norm, mine.py:my_bound]}
      s_prime: {} # for synthetic data only
      # pac_bayes: {} # certificates, for a stochastic network
      # hold_out: {} # a certificate for the trained network, from the test set
      # measures: {} # 36 complexity measures, ranked; or {own: [mine.py:my_measure]}
      # scorecard: {} # grades every bound above
