import numpy as np
import pytest
from pydantic import TypeAdapter

from genbounds.core.arrays import Examples
from genbounds.data.front_ends.features import IMAGES_AT_ONCE
from genbounds.data.front_ends.table import FrontEnd

ALL_ON = {
    "deskew": True,
    "equal_width": 0.5,
    "pixel_power": 0.5,
    "contrast": 0.5,
    "brightness": 0.5,
}
SETTINGS = [
    {"name": "gradients"},
    {"name": "gradients", "scales": [0.5, 2], "sharpness": 3, "cells": 3} | ALL_ON,
    {"name": "gradients", "kernel_features": 50},
    {"name": "scattering", "orientations": 3, "octaves": 3, "cells": 2} | ALL_ON,
    {"name": "scattering", "second_order": 0},
]
IMAGES = np.random.default_rng(0).random((IMAGES_AT_ONCE + 6, 12, 12), np.float32)


def described(settings, images):
    front_end = TypeAdapter(FrontEnd).validate_python(settings)
    found = front_end.features(Examples(images.reshape(len(images), -1), np.zeros(len(images)))).x
    assert found.shape == (len(images), front_end.size)
    assert found.dtype == np.float32
    return found


@pytest.mark.parametrize("settings", SETTINGS)
def test_fault_8_an_images_features_depend_on_no_other_image(settings):
    together = described(settings, IMAGES)
    others = np.concatenate([100 * IMAGES[:5] ** 4, IMAGES[-1:]])
    np.testing.assert_allclose(described(settings, others)[-1], together[-1], atol=1e-5)
    np.testing.assert_allclose(np.linalg.norm(together, axis=1), 1, rtol=1e-5)


@pytest.mark.parametrize("settings", SETTINGS)
def test_blank_and_negative_images_and_single_pixels_give_finite_features(settings):
    dot = np.zeros((12, 12))
    dot[3, 4] = 255
    assert np.isfinite(described(settings, np.stack([0 * dot, dot, -IMAGES[0]]))).all()
