import numpy as np


def draw(count, rng, dim):
    """One weak feature tells the class, and the others are noise."""
    y = rng.integers(2, size=count)
    x = rng.normal(scale=4 / dim**0.5, size=(count, dim))
    x[:, 0] = 0.15 * (2 * y - 1)
    return x, y


def mirror(x, y):
    """Negating the noise keeps the distribution."""
    x[:, 1:] *= -1
    return x, y


def hopeful(margins, delta):
    """Add Hoeffding's term, as if the network had never seen its training set."""
    return np.mean(margins <= 0) + np.sqrt(np.log(1 / delta) / (2 * len(margins)))
