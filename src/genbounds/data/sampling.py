"""One training set: drawn afresh from a distribution, or as indices into a pool."""

from dataclasses import dataclass

from genbounds.core.arrays import Array, Examples
from genbounds.core.streams import stream
from genbounds.data.dataset import noisy_labels
from genbounds.data.synthetic import Distribution


@dataclass(frozen=True)
class SampleSettings:
    m: int
    seed: int
    draw: int = 0
    """Each number gives an independent set."""
    pool_size: int | None = None
    replacement: bool = False


def draw_examples(distribution: Distribution, settings: SampleSettings) -> Examples:
    m, seed, draw = settings.m, settings.seed, settings.draw
    x, y = distribution.draw(m, stream(seed, "sample", m, draw))
    noise = stream(seed, "label noise", m, draw)
    return Examples(x, noisy_labels(y, 2, distribution.label_noise, noise))


def draw_indices(settings: SampleSettings) -> Array:
    assert settings.pool_size is not None
    rng = stream(settings.seed, "sample", settings.m, settings.draw)
    return rng.choice(settings.pool_size, settings.m, settings.replacement)
