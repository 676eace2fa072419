"""Flip and crop at random, anew for each image in each step."""

import torch
from torch import Tensor
from torch.nn import functional

from genbounds.training.recipe import Recipe


def augmented(x: Tensor, recipe: Recipe) -> Tensor:
    """Augment a batch, keeping its shape. A crop shifts the image and fills the gap with zeros."""
    assert recipe.image is not None
    images, count = x.reshape(len(x), *recipe.image), len(x)
    if "flip" in recipe.augment:
        flipped = torch.rand(count, 1, 1, 1, device=x.device) < 0.5
        images = torch.where(flipped, images.flip(3), images)
    if "crop" in recipe.augment:
        _, height, width = recipe.image
        padded = functional.pad(images, [recipe.crop_padding] * 4)
        windows = padded.unfold(2, height, 1).unfold(3, width, 1)
        top, left = torch.randint(2 * recipe.crop_padding + 1, (2, count), device=x.device)
        images = windows[torch.arange(count, device=x.device), :, top, left]
    return images.reshape(x.shape)
