import copy

import pytest
import torch
from torch import nn

from genbounds.methods.pac_bayes.fast.pooling import first_pooling_fused, pooling_first
from genbounds.networks.image_models import LeNet


@pytest.fixture(autouse=True)
def one_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def test_pooling_first_changes_no_output():
    module, x = LeNet(inputs=784, outputs=10).module(), torch.randn(3, 1, 28, 28)
    swapped = pooling_first(copy.deepcopy(module))
    assert isinstance(swapped[1], nn.MaxPool2d)
    assert torch.equal(swapped(x), module(x))


@pytest.mark.parametrize(
    ("shape", "kernel", "options"),
    [
        ((70, 1, 28, 28), 5, {"padding": 2}),
        ((1, 3, 9, 14), (3, 2), {"padding": (0, 1), "bias": False}),
        ((32, 2, 3, 3), 1, {}),
    ],
)
def test_a_fused_pooling_has_the_outputs_and_gradients_of_torch(shape, kernel, options):
    torch.manual_seed(0)
    plain = nn.Sequential(nn.Conv2d(shape[1], 5, kernel, **options), nn.MaxPool2d(2), nn.Tanh())
    fused = first_pooling_fused(copy.deepcopy(plain))
    assert isinstance(fused[1], nn.Identity)
    x = torch.randn(shape)
    x[:, :, : shape[2] // 3] = 0  # ties, as at the edge of a digit
    outputs = [module(x) for module in (fused, plain)]
    torch.testing.assert_close(*outputs)
    given = torch.randn_like(outputs[1])
    torch.autograd.backward(outputs, [given, given])
    gradients = [{k: v.grad for k, v in module.named_parameters()} for module in (fused, plain)]
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-4)


@pytest.mark.parametrize(
    "parts",
    [
        (nn.Conv2d(1, 8, 3), nn.MaxPool2d(2)),
        (nn.Conv2d(1, 4, 3, stride=2), nn.MaxPool2d(2)),
        (nn.Conv2d(1, 4, 3, dilation=2), nn.MaxPool2d(2)),
        (nn.Conv2d(2, 4, 3, groups=2), nn.MaxPool2d(2)),
        (nn.Conv2d(1, 4, 3, padding="same"), nn.MaxPool2d(2)),
        (nn.Conv2d(1, 4, 3, padding=1, padding_mode="circular"), nn.MaxPool2d(2)),
        (nn.utils.spectral_norm(nn.Conv2d(1, 4, 3)), nn.MaxPool2d(2)),
        (nn.Conv2d(1, 4, 3), nn.MaxPool2d(2, stride=1)),
        (nn.Conv2d(1, 4, 3), nn.MaxPool2d(2, ceil_mode=True)),
        (nn.Conv2d(1, 4, 3), nn.MaxPool2d(2, padding=1)),
        (nn.Conv2d(1, 4, 3), nn.AvgPool2d(2)),
        (nn.BatchNorm2d(1), nn.Conv2d(1, 4, 3), nn.MaxPool2d(2)),
    ],
)
def test_what_the_kernel_does_not_compute_or_speed_up_is_left_to_torch(parts):
    assert tuple(first_pooling_fused(nn.Sequential(*parts, nn.ReLU())))[:-1] == parts


def test_with_two_threads_a_pooling_is_left_to_torch():
    torch.set_num_threads(2)
    parts = (nn.Conv2d(1, 4, 3), nn.MaxPool2d(2), nn.ReLU())
    assert tuple(first_pooling_fused(nn.Sequential(*parts))) == parts
