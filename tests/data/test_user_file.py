import sys

import numpy as np
import pytest
from library_support import FILE_LABELS, FILE_X, read_rows
from support import ROOT, plan_of, tiny

from genbounds.core.errors import GenboundsError
from genbounds.pipeline.files import MAX_FILE_BYTES
from genbounds.store.examples import DatasetFile


def test_the_divisor_scales_what_the_network_gets(project):
    np.savez(project.folder / "d.npz", x=np.full((5, 2, 2), 51, np.uint8), y=FILE_LABELS)
    data = {"name": "file", "path": str(project.folder / "d.npz"), "label": "y", "divisor": 255}
    plan = plan_of(tiny(data=data, sizes=[4]), results_dir=str(project.results))
    (train,) = (job for job in plan.jobs.values() if job.stage == "train")
    dataset = plan.jobs[train.inputs["dataset"]]
    (project.folder / "plan.json").write_text(plan.dumps())
    project.call([sys.executable, ROOT / "scripts/dataset.py", "plan.json", dataset.key])
    stored = DatasetFile(plan.resolve(dataset.path)).load()
    np.testing.assert_allclose(stored.scaled(stored.train).flat, np.full((4, 4), 0.2), rtol=1e-6)
    with pytest.raises(GenboundsError, match="out of float32's range"):
        read_rows(project.folder / "d.npz", label="y", divisor=1e-37)


@pytest.mark.parametrize(
    "model",
    [
        {"name": "cnn", "channels": [2], "kernel": 2},
        {"name": "mlp", "front_end": {"name": "gradients", "cells": 2}},
    ],
)
def test_only_images_count_as_images(tmp_path, model):
    def plan(*sides):
        np.savez(tmp_path / "d.npz", x=np.ones((5, *sides)), y=FILE_LABELS)
        data = {"name": "file", "path": str(tmp_path / "d.npz"), "label": "y"}
        return plan_of(tiny(data=data, model=model, sizes=[4]), results_dir=str(tmp_path))

    for sides in [(5, 5, 1), (1, 5, 5), (5, 5, 3), (3, 5, 5)]:
        assert len(plan(*sides).pending()) == len(plan(16).pending())
    for sides in [(15,), (2, 2, 2, 2), (2, 2, 2, 2)]:  # the last from the cached shape
        with pytest.raises(GenboundsError, match=" × ".join(map(str, sides))):
            plan(*sides)
    with pytest.raises(GenboundsError, match=r"synthetic data (has none|is drawn)"):
        plan_of(tiny(data__dim=16, model=model))


def test_size_limits_apply_before_reading(tmp_path, monkeypatch):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(GenboundsError, match="limit for a data file is 1 GiB"):
        plan_of(tiny(data={"name": "file", "path": str(tmp_path / "huge.csv"), "label": "y"}))
    np.savez(tmp_path / "d.npz", x=FILE_X, Saison=FILE_LABELS)
    monkeypatch.setattr("genbounds.data.formats.MAX_NUMBERS", 14)
    with pytest.raises(GenboundsError, match="over 14 numbers"):
        read_rows(tmp_path / "d.npz")
