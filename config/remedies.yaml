# Two replies to Nagarajan and Kolter: a surrogate for which uniform convergence does not fail, and
# a change to training that may remove the failure from the network itself.
studies:
  rotated-linear:
    description: The linear example, and the same classifier with its noise weights turned at random.
    data: {name: linear-example, noise_dim: 7000, test_size: 1024}
    model: {name: linear}
    train: {optimizer: one_step}
    sizes: [10, 20, 40]
    seeds: &seeds [0, 1, 2]
    analyses:
      s_prime: {surrogate: true}

  rotated-spheres:
    description: A network on hyperspheres, and the same network after a random rotation of its input.
    data: {name: hyperspheres, dim: 300, radii: [1.0, 1.2], test_size: 4096}
    model: {name: mlp, hidden: [1000]}
    train: {lr: 0.5, batch_size: 16, stop: {margin: 8}}
    sizes: [512, 1024, 2048, 4096]
    seeds: *seeds
    analyses:
      s_prime: {surrogate: true, slices: false}

  # If the only bias b is the output's and the network interpolates ±1, then it errs on all of S′
  # while −b is below r₁/(r₂ − r₁), and on none of it once −b is above r₂/(r₂ − r₁).
  output-bias:
    description: Does a faster output bias remove the failure on S′ from a trained network?
    data: {name: hyperspheres, dim: 100, test_size: 4096}
    model: {name: mlp, hidden: [1000], bias: output}
    train: {loss: squared, lr: 0.1, momentum: 0.9, batch_size: 500, stop: {loss: 0.0005}, max_epochs: 5000}
    sizes: [500]
    seeds: *seeds
    sweep:
      data.radii: [[1.0, 1.2], [1.0, 1.5]]
      train.output_bias_lr: [0.001, 0.01, 0.03, 0.1, 0.3, 1, 3]
    analyses:
      s_prime: {slices: false}
      against: {setting: train.output_bias_lr, quantities: [s_prime_error, output_bias]}
