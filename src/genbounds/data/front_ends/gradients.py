"""Oriented gradients: the positive part of the derivative in each of several directions."""

from collections.abc import Iterator
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from genbounds.core.arrays import Array
from genbounds.core.settings import Count, Distinct, Positive
from genbounds.data.front_ends.features import FilterBank
from genbounds.data.front_ends.filters import filtered, gaussian

TINY = 1e-6


class Gradients(FilterBank):
    """Oriented gradients."""

    name: Literal["gradients"] = "gradients"
    scales: Annotated[list[Annotated[Positive, Field(ge=0.3)]], Field(min_length=1), Distinct] = (
        Field([1.0])
    )
    """The blur before the derivative, in pixels. Each gives a group of maps."""
    sharpness: Annotated[Count, Field(le=16)] = 1
    """A direction responds with this power of the cosine of its angle to the gradient."""

    @property
    def maps(self) -> int:
        return len(self.scales) * self.orientations

    def groups(self, images: Array) -> Iterator[tuple[Array, float]]:
        """For each scale, yield the maps ‖∇‖·max(0, cos(angle to the direction))^sharpness."""
        side = images.shape[-1]
        angles = np.linspace(0, 2 * np.pi, self.orientations, endpoint=False)
        directions = np.stack([np.cos(angles), np.sin(angles)], axis=1).astype(np.float32)
        for scale in self.scales:
            blur, slope = gaussian(side, scale), gaussian(side, scale, slope=True)
            parts = [filtered(images, blur, slope), filtered(images, slope, blur)]
            gradient = np.stack(parts, axis=1).reshape(len(images), 2, -1)
            length = np.sqrt((gradient**2).sum(axis=1, keepdims=True))
            cosines = np.maximum(directions @ (gradient / (length + TINY)), 0)
            maps = cosines * length
            for _ in range(self.sharpness - 1):
                maps *= cosines
            yield maps.reshape(len(images), -1, side, side), 1.0
