import math

import numpy as np
import pytest
import torch
from library_support import Functional, chain, matrix_of
from torch import nn

from genbounds.core.arrays import Examples
from genbounds.core.errors import NotCovered
from genbounds.measures.norms import measure_norms
from genbounds.methods.pac_bayes.gaussian import Gaussian
from genbounds.methods.pac_bayes.posterior import StochasticNetwork
from genbounds.methods.pac_bayes.sampler import Sampler
from genbounds.networks.dense import Affine, forward
from genbounds.networks.importing import import_checkpoint
from genbounds.networks.layers import Convolution, Dense
from genbounds.networks.modules import weights_of
from genbounds.networks.tracing import describe


def test_dense_layers_are_found_in_the_order_of_use():
    assert [layer.prefix for layer in describe(Functional(), (4,))] == ["body.", "head."]
    assert [layer.prefix for layer in describe(chain(nn.ReLU(), nn.Dropout()), (4,))] == [
        "0.",
        "3.",
    ]
    with pytest.raises(NotCovered, match="cannot be applied"):
        describe(Functional(), (8,))


class Oblong(nn.Module):
    """For images of 2 × 11 × 14. The first stride leaves a column unused, and the second a row."""

    def __init__(self):
        super().__init__()
        self.head = nn.Linear(4 * 1 * 2, 3)
        self.first = nn.Conv2d(2, 3, (3, 5), stride=2)
        self.second = nn.Conv2d(3, 4, (3, 2), stride=3, bias=False)

    def forward(self, x):
        x = nn.functional.relu(self.second(self.first(x).relu()))
        return self.head(torch.flatten(x, 1))


def from_flat_rows():
    """For rows of 54 numbers, with a dense layer before the convolution."""
    return nn.Sequential(
        nn.Linear(54, 35),
        nn.ReLU(),
        nn.Unflatten(1, (1, 7, 5)),
        nn.Conv2d(1, 2, 2, padding="valid"),
        nn.ReLU(),
        nn.Flatten(),
        nn.Linear(2 * 6 * 4, 3),
    )


# Each side of a map is ⌊(side − kernel)/stride⌋ + 1, as torch's page on Conv2d gives it.
OBLONG = [
    Convolution("first.", True, (2, 11, 14), 3, (3, 5), 2),
    Convolution("second.", False, (3, 5, 5), 4, (3, 2), 3),
    Dense("head.", True, 8, 3),
]
FROM_FLAT_ROWS = [
    Dense("0.", True, 54, 35),
    Convolution("3.", True, (1, 7, 5), 2, (2, 2), 1),
    Dense("6.", True, 48, 3),
]
chains = pytest.mark.parametrize(
    ("make", "shape", "layers"),
    [(Oblong, (2, 11, 14), OBLONG), (from_flat_rows, (54,), FROM_FLAT_ROWS)],
)


def explicit_maps(layers, weights):
    for layer in layers:
        weight, bias = layer.arrays(weights)
        if isinstance(layer, Convolution):
            weight = matrix_of(weight, layer.input_shape[1:], layer.stride)
            bias = None if bias is None else np.repeat(bias, len(weight) // len(bias))
        yield Affine(weight.astype(float), bias)


@chains
def test_a_chain_with_convolutions_is_described_as_its_module_computes(make, shape, layers):
    module, x = make(), torch.randn(20, *shape)
    found, expected = describe(module, shape), module(x).detach().numpy()
    assert found == layers
    maps = list(explicit_maps(found, weights_of(module)))
    assert [(k.outputs, k.inputs) for k in found] == [weight.shape for weight, _ in maps]
    np.testing.assert_allclose(forward(maps, x.flatten(1).numpy()), expected, atol=1e-6)


@chains
def test_the_norms_of_such_a_chain_are_those_of_its_matrices(make, shape, layers):
    module, initial = make(), make()
    checkpoint, _ = import_checkpoint(module, np.zeros((1, *shape)), initial)
    norms = measure_norms(checkpoint, Examples(np.ones((9, *shape)), np.zeros(9)))
    now, before = (
        [weight for weight, _ in explicit_maps(layers, weights_of(m))] for m in (module, initial)
    )
    for found, w, z in zip(norms.matrices, now, before, strict=True):
        assert found.frobenius == pytest.approx(np.linalg.norm(w))
        assert found.distance == pytest.approx(np.linalg.norm(w - z))
        assert found.distance_21 == pytest.approx(np.linalg.norm(w - z, axis=1).sum())
        for bound, matrix in ((found.spectral, w), (found.initial_spectral, z)):
            assert 1 - 1e-12 <= bound / np.linalg.norm(matrix, 2) < 2
    paths = np.linalg.multi_dot([w**2 for w in reversed(now)])
    assert norms.path_norm == pytest.approx(math.sqrt(paths.sum()))


@chains
def test_such_a_chain_without_noise_is_sampled_as_its_module_computes(make, shape, layers):
    module, x = make(), torch.randn(20, *shape)
    mean = weights_of(module)
    certain = Gaussian(mean, {name: np.full(array.shape, 1e-20) for name, array in mean.items()})
    sampler = Sampler(StochasticNetwork(describe(module, shape), certain), x.numpy())
    for draw in (sampler.per_example, sampler.whole_network, sampler.mean_network):
        np.testing.assert_allclose(draw(), module(x).detach(), atol=1e-6)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"padding": 1}, "padding"),
        ({"padding": (0, 1)}, "padding"),
        ({"padding": "same"}, "padding"),
        ({"dilation": 2}, "dilation"),
        ({"groups": 2}, "groups"),
        ({"stride": (1, 2)}, "unequal strides"),
    ],
)
def test_other_convolutions_are_no_plain_chain(options, words):
    body = [nn.Conv2d(1, 2, 2), nn.ReLU(), nn.Conv2d(2, 4, 3, **options), nn.ReLU(), nn.Flatten()]
    width = nn.Sequential(*body)(torch.zeros(1, 1, 8, 9)).shape[1]
    with pytest.raises(NotCovered, match=rf"layer 2 \(Conv2d\) has .*{words}"):
        describe(nn.Sequential(*body, nn.Linear(width, 2)), (1, 8, 9))


@pytest.mark.parametrize(
    ("rest", "words"),
    [
        (lambda: [nn.Flatten()], "does not end in a dense layer"),
        (lambda: [nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(8, 2)], "MaxPool2d"),
        (lambda: [nn.ReLU(), nn.Linear(4, 2)], "parts of its input"),
    ],
)
def test_what_follows_a_convolution_must_belong_to_a_chain(rest, words):
    with pytest.raises(NotCovered, match=words):
        describe(nn.Sequential(nn.Conv2d(1, 2, 3), *rest()), (1, 6, 6))
