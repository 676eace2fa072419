# In this folder: python train.py && genbounds run study.yaml && genbounds verify study.yaml
studies:
  bars:
    description: Four small convolutional networks from a plain training script.
    data:
      {name: file, path: bars.npz, features: x_train, label: y_train, test_features: x_test, test_label: y_test}
    model: {name: network.py:network, input: shaped}
    checkpoints: runs.csv
    analyses:
      margin_bounds: {margin_rules: [median]}
      hold_out: {}
      pac_bayes: {epochs: 15, mc_draws: 1000}
      scorecard: {}
