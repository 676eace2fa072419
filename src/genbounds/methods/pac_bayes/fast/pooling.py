"""Rearrange a module's max-poolings for speed. Its outputs and parameters stay."""

from itertools import pairwise

import torch
from torch import nn

MAX_INPUT_CHANNELS, MAX_CHANNELS = 3, 7  # From eight channels on, torch fills its vector lanes.


def pooling_first(module: nn.Module) -> nn.Module:
    """Move each ReLU behind its max-pooling, where it gives the same from far fewer numbers."""
    if type(module) is nn.Sequential:  # Any other might call the parts one by one.
        for first, second in pairwise(range(len(module))):
            if (type(module[first]), type(module[second])) == (nn.ReLU, nn.MaxPool2d):
                module[first], module[second] = module[second], module[first]
    return module


def _is_narrow_and_plain(part: nn.Module) -> bool:
    return (
        type(part) is nn.Conv2d
        and (part.stride, part.dilation, part.groups) == ((1, 1), (1, 1), 1)
        and part.padding_mode == "zeros"
        and not isinstance(part.padding, str)
        and {*part.state_dict()} - {"bias"} == {"weight"}
        and part.in_channels <= MAX_INPUT_CHANNELS
        and part.out_channels <= MAX_CHANNELS
    )


def _halves(part: nn.Module) -> bool:
    return (
        type(part) is nn.MaxPool2d
        and all(size in (2, (2, 2)) for size in (part.kernel_size, part.stride))
        and (part.padding, part.dilation, part.ceil_mode) == (0, 1, False)
    )


def first_pooling_fused(module: nn.Module) -> nn.Module:
    """Fuse a narrow first convolution with its pooling, in place and for a CPU."""
    is_alone = torch.get_num_threads() == 1  # Torch on two threads beats the kernel's one.
    if is_alone and type(module) is nn.Sequential and len(module) > 2:
        first = int(type(module[0]) is nn.Unflatten)
        convolution = module[first]
        if _is_narrow_and_plain(convolution) and _halves(module[first + 1]):
            # Only now, as numba is slow to load.
            from genbounds.methods.pac_bayes.fast.pooled_convolution import PooledConvolution

            assert isinstance(convolution, nn.Conv2d)
            module[first], module[first + 1] = PooledConvolution(convolution), nn.Identity()
    return module
