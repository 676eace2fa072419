# In this folder: genbounds run study.yaml && genbounds verify study.yaml
studies:
  transformer:
    description: A small transformer on MNIST, with a prior that saw no data.
    data: {name: mnist}
    model: {name: transformer.py:Transformer, input: shaped}
    train: {optimizer: adamw, loss: softmax_ce, batch_size: 128, shuffle: true, stop: {epochs: 2}}
    sizes: [all]
    analyses:
      pac_bayes: {epochs: 10}
      hold_out: {}
