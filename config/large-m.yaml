# Nagarajan and Kolter guess that the norm bounds stop growing once the examples outnumber the
# parameters. These studies find where each bound peaks, and vary one possible cause at a time.
studies:
  peak-width:
    description: Norm bounds on hyperspheres, for networks of 26,000 to 412,000 parameters.
    data: &spheres {name: hyperspheres, dim: 100, radii: [1.0, 1.2]}
    model: &model {name: mlp, hidden: [1000]}
    train: &train {lr: 0.2, batch_size: 1, stop: {margin: 4}}
    sizes: [1024, 2048, 4096, 8192, 16384, 32768, 65536, 131072]
    seeds: &seeds [0, 1, 2]
    sweep:
      model.hidden: [[250], [1000], [4000]]
    analyses: &bounds
      margin_bounds: {margin_rules: [target, median]}

  peak-dimension:
    description: The same network on spheres in 25 to 100 dimensions.
    data: *spheres
    model: *model
    train: *train
    sizes: &sizes [128, 256, 512, 1024, 2048, 4096, 8192, 16384, 32768, 65536]
    seeds: *seeds
    sweep:
      data.dim: [25, 50, 100]
    analyses: *bounds

  peak-gap:
    description: The same network in 50 dimensions, on spheres that lie closer or further apart.
    data: {name: hyperspheres, dim: 50}
    model: *model
    train: *train
    sizes: *sizes
    seeds: *seeds
    sweep:
      data.radii: [[1.0, 1.1], [1.0, 1.2], [1.0, 1.5]]
    analyses: *bounds

  deep-narrow:
    description: Five narrow layers on deformed MNIST, with up to 19 examples for each parameter.
    data: {name: deformed-mnist}
    model: {name: mlp, bias: false}
    # At a constant rate, training gets worse at the largest sizes. All runs get the same epochs,
    # so the target margin is one fixed value, which training does not aim at.
    train: {lr: 0.05, batch_size: 1, schedule: cosine, stop: {epochs: 15}}
    sizes: [1000, 4000, 16000, 64000, 256000]
    seeds: [0, 1]
    sweep:
      model.hidden: [[16, 16, 16, 16, 16], [32, 32, 32, 32, 32], [64, 64, 64, 64, 64]]
    analyses:
      margin_bounds: {bounds: [bartlett17, neyshabur18], gamma: 10, margin_rules: [target, median]}
