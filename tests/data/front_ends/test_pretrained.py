import json

import numpy as np
import pytest
import torch
from support import plan_of, tiny
from transformers import ViTConfig, ViTModel

from genbounds.core.arrays import Examples
from genbounds.core.errors import GenboundsError
from genbounds.core.runtime import Runtime
from genbounds.data.dataset import Dataset
from genbounds.data.front_ends.pretrained import Pretrained
from genbounds.store.resume import ResumeFile

X = np.random.default_rng(0).random((100, 3, 16, 16), np.float32)
IMAGES = Examples(X, np.arange(100) % 2)


def save_backbone(folder):
    sizes = {"hidden_size": 8, "intermediate_size": 8, "image_size": 16, "patch_size": 8}
    model = ViTModel(ViTConfig(**sizes, num_hidden_layers=1, num_attention_heads=2)).eval()
    model.save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text('{"image_mean": 0.5, "image_std": 0.25}')
    return model, Pretrained(path=str(folder / "config.json"), shape=(3, 16, 16), size=16)


def test_features_are_the_class_token_and_a_run_resumes(tmp_path):
    model, front_end = save_backbone(tmp_path)
    tokens = model((torch.tensor(X) - 0.5) / 0.25).last_hidden_state[:, 0].detach()
    expected = tokens / tokens.norm(dim=1, keepdim=True)
    runtime = Runtime(resume=ResumeFile(tmp_path / "state.h5", seconds=0))
    runtime.resume.save_if_due(lambda: {"state": {"batches": 1, "features": np.ones((64, 8), "f")}})
    found = front_end.apply(Dataset(IMAGES, IMAGES, ["a", "b"]), runtime)
    assert (found.train.x[:64] == 1).all()
    np.testing.assert_allclose(found.train.x[64:], expected[64:], atol=1e-5)
    np.testing.assert_allclose(found.test.x, expected, atol=1e-5)


def test_code_beside_the_weights_never_runs(tmp_path):
    _, front_end = save_backbone(tmp_path)
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = json.loads((tmp_path / "config.json").read_text())
    config |= {"model_type": "own", "auto_map": {"AutoConfig": "own.A", "AutoModel": "own.B"}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.raises(GenboundsError, match="without running its code"):
        front_end.features(IMAGES)
    assert not (tmp_path / "ran").exists()


def test_the_key_holds_the_weights_and_not_their_folder(tmp_path):
    def key(folder):
        front_end = {"name": "pretrained", "model": str(folder), "size": 16}
        plan = plan_of(tiny(data="cifar10", model__front_end=front_end))
        return next(job.key for job in plan.jobs.values() if job.stage == "features")

    save_backbone(tmp_path / "a")
    first = key(tmp_path / "a")
    assert key((tmp_path / "a").rename(tmp_path / "b")) == first
    save_backbone(tmp_path / "b")
    assert key(tmp_path / "b") != first
