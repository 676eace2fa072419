"""Fixed front ends, and the grid that pays for their choice."""

from importlib import import_module

import numpy as np
import pytest
from pydantic import TypeAdapter
from scipy import ndimage
from support import plan_of, tiny

from genbounds.pipeline.settings.front_end import FrontEnd
from genbounds.pipeline.settings.messages import ConfigError
from genbounds.data.front_ends import gradients, scattering
from genbounds.data.front_ends.features import IMAGES_AT_ONCE, features
from genbounds.data.front_ends.filters import pooled
from genbounds.data.front_ends.upright import USUAL_WIDTH, upright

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
DOWN, ACROSS = np.mgrid[:28, :28] - 13.5


def described(settings, images):
    front_end = TypeAdapter(FrontEnd).validate_python(settings)
    found = features(
        import_module(front_end.module), front_end.model_dump(), images.reshape(len(images), -1)
    )
    assert found.shape == (len(images), front_end.size())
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


def test_gradients_are_scipys():
    spec = {"orientations": 4, "scales": [1.5], "sharpness": 1}
    ((maps, _),) = gradients.channels(spec, IMAGES[:1])
    right, down = (
        1.5 * ndimage.gaussian_filter(IMAGES[0], 1.5, order, mode="constant", truncate=6)
        for order in ((0, 1), (1, 0))
    )
    np.testing.assert_allclose(maps[0], np.maximum([right, down, -right, -down], 0), atol=1e-5)


def test_pooling_is_a_gaussian_blur_read_at_the_centres_of_cells():
    blurred = ndimage.gaussian_filter(IMAGES[0], 1.5, mode="constant", truncate=6)
    np.testing.assert_allclose(pooled(IMAGES[:1], 4, 0.5)[0], blurred[1::3, 1::3], atol=1e-5)


@pytest.mark.parametrize(("octave", "direction"), [(0, 0), (0, 2), (1, 1)])
def test_a_wave_excites_the_wavelet_of_its_frequency_by_half_its_height(octave, direction):
    angle = direction * np.pi / 4
    phase = scattering.FREQUENCY / 2**octave * (ACROSS * np.cos(angle) + DOWN * np.sin(angle))
    spec = {"orientations": 4, "octaves": 2, "second_order": 1}
    images = (3 + np.cos(phase))[None].astype(np.float32)
    fine, second, coarse = (maps[0, :, 14, 14] for maps, _ in scattering.channels(spec, images))
    responses = np.stack([fine, coarse])
    assert np.unravel_index(responses.argmax(), responses.shape) == (octave, direction)
    assert responses.max() == pytest.approx(0.5, abs=0.03)
    assert second.reshape(4, 4)[direction].max() < 0.03  # the modulus of a wave is constant


def test_a_slanted_stroke_is_set_upright_at_the_usual_width():
    def stroke(slant, shift, width):
        return np.exp(-(((ACROSS - shift - slant * DOWN) / width) ** 2) / 2 - (DOWN / 4) ** 2 / 2)

    slanted = stroke(0.4, 2, 2.5)[None]
    np.testing.assert_allclose(upright(slanted, True, 0)[0], stroke(0, 0, 2.5), atol=0.03)
    np.testing.assert_allclose(
        upright(slanted, True, 1)[0], stroke(0, 0, 28 * USUAL_WIDTH), atol=0.03
    )


def study(front_end="gradients", **changes):
    return tiny(**{"data": "mnist", "model__front_end": front_end} | changes)


def keys(study, stage):
    return {job.key for job in plan_of(study).jobs.values() if job.stage == stage}


def test_features_are_shared_by_heads_and_seeds_and_a_new_front_end_trains_anew():
    varied = study(seeds=[0, 1], sweep={"model.hidden": [[], [8]]})
    assert keys(varied, "features") == keys(study(), "features")
    other = study({"name": "gradients", "power": 1})
    for stage in ("features", "train", "measure"):
        assert keys(other, stage).isdisjoint(keys(study(), stage))


GRID = {
    "model.front_end.name": ["gradients", "scattering"],
    "model.front_end.octaves": [1, 2, 3],
    "model.hidden": [[], [24]],
    "train.lr": ["1e-1", 1],
    "seeds": [0, 1],
}


def test_fault_7_the_whole_grid_is_paid_for_though_one_point_runs():
    plan = plan_of(study(analyses={"pac_bayes": {"grid": GRID, "candidates": 5}}))
    (job,) = [job for job in plan.jobs.values() if job.stage == "certify"]
    assert job.settings["claim"]["candidates"] == 5 * 2 * 3 * 2 * 2 * 2


def test_fault_7_what_the_study_varies_beside_the_grid_is_paid_for_too():
    sweep = {"model.hidden": [[], [24]], "train.batch_size": [1, 2, 3]}
    grid = {"model.hidden": [[], [24], [48], [96], [200]]}
    plan = plan_of(study(sweep=sweep, seeds=[0, 1], analyses={"pac_bayes": {"grid": grid}}))
    claims = [job.settings["claim"] for job in plan.jobs.values() if job.stage == "certify"]
    assert [claim["candidates"] for claim in claims] == [5 * 3 * 2] * 12


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"data": "hyperspheres"}, "it is for images"),
        ({"front_end": "scatering"}, "Did you mean 'scattering'"),
        ({"front_end": {"name": "gradients", "octaves": 2}}, "only scattering"),
        ({"front_end": {"name": "gradients", "cells": 29}}, "28 pixels a side"),
        ({"front_end": {"name": "scattering", "cells": 14}}, "over the limit"),
        ({"model__init": "zeros"}, "never learn"),
        ({"seeds": [2], "analyses": {"pac_bayes": {"grid": GRID}}}, "uses 2, which is not on"),
        ({"front_end": None, "analyses": {"pac_bayes": {"grid": GRID}}}, "uses null, which"),
        ({"analyses": {"pac_bayes": {"grid": {"model.kernel": [3]}}}}, "uses null, which"),
        ({"model__hidden": [9], "analyses": {"pac_bayes": {"grid": GRID}}}, "not on the grid"),
        ({"analyses": {"pac_bayes": {"grid": {"model.hiden": [1]}}}}, "mean 'model.hidden'"),
    ],
)
def test_bad_settings_are_refused(changes, words):
    with pytest.raises(ConfigError, match=words):
        plan_of(study(**changes))
