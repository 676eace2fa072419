# Certificates on three public sets of texts. docs/reference/data.md says where they come from. Put your copies
# into the folder that you run from, or change the paths. It needs the extra `pretrained`.
studies:
  sst2:
    description: The sentiment of whole sentences, from a pretrained encoder's features.
    data:
      name: file
      path: stsa.binary.train
      test_path: stsa.binary.test
      format: csv
      delimiter: first_space
      label: 0
      text: 1
      repeats: copies
    model: &head
      name: mlp
      hidden: []
      front_end: {name: pretrained, model: intfloat/e5-small-v2}
    train: &adam
      {optimizer: adam, loss: softmax_ce, lr: 0.03, batch_size: 100, shuffle: true, stop: {epochs: 20}}
    sizes: [all]
    analyses:
      pick_to_learn:
        order: nearest
        grid: &kernels
          model.front_end.model:
            - sentence-transformers/all-MiniLM-L6-v2
            - sentence-transformers/all-MiniLM-L12-v2
            - sentence-transformers/all-mpnet-base-v2
            - intfloat/e5-small-v2
          analyses.pick_to_learn.order: [worst, nearest, random]
          analyses.pick_to_learn.ridge: [0.001, 0.01, 0.1, 1]
          analyses.pick_to_learn.bandwidth: [null, 0.5, 1, 2]
          analyses.pick_to_learn.first: [1, 2, 5]
          analyses.pick_to_learn.growth: [0.005, 0.01, 0.02, 0.05]

  banking77:
    description: Which of 77 things a bank's customer asks for, from a pretrained encoder's features.
    data:
      name: file
      path: banking77-train.csv
      test_path: banking77-test.csv
      label: category
      text: text
      repeats: copies
    model:
      <<: *head
      front_end: {name: pretrained, model: sentence-transformers/all-MiniLM-L6-v2}
    train: *adam
    sizes: [all]
    analyses:
      pick_to_learn: {order: worst, ridge: 0.1, grid: *kernels}

  imdb:
    description: A language model of bytes, trained from scratch on film reviews.
    data:
      name: file
      path: imdb-unlabelled.csv.gz
      text: text
      repeats: copies
      test_fraction: 0.01
    risk: {name: next_token, per: token, smoothing: 0.01}
    model: {name: lstm, embedding: 24, hidden: [80, 80]}
    train: {optimizer: adam, lr: 0.005, batch_size: 32, shuffle: true, precision: bfloat16, stop: {epochs: 1}}
    sizes: [all]
    analyses:
      code_length:
        dimension: 131072
        epochs: 2
        batch_size: 32
        lr: 0.1
        precision: bfloat16
        subsample: 100000
        grid:
          model.embedding: [16, 24, 32, 48]
          model.hidden: [[96], [112], [128], [144], [160], [64, 64], [80, 80], [96, 96]]
          risk.smoothing: [0.0001, 0.001, 0.01]
          data.context: [128, 256, 512]
          analyses.code_length.dimension: [32768, 65536, 131072]
          analyses.code_length.epochs: [1, 2]
          analyses.code_length.batch_size: [8, 16, 32]
          analyses.code_length.lr: [0.03, 0.1, 0.3]
          analyses.code_length.subsample: [20000, 50000, 100000]
          analyses.code_length.precision: [float32, bfloat16]
      hold_out: {candidates: 288}  # the models, smoothings and contexts of that grid
