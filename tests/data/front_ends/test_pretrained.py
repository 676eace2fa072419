import json

import numpy as np
import pytest
import torch
import transformers
from support import plan_of, tiny
from text_support import bert, reviews, saved, tokenizer
from transformers import ViTConfig, ViTModel

from genbounds.core.arrays import Examples
from genbounds.core.errors import GenboundsError
from genbounds.core.runtime import Runtime
from genbounds.data.dataset import Dataset
from genbounds.data.front_ends.backbone import tried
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


@pytest.mark.workflow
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


def of_kind(folder, name, **sizes):
    model = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(name, **sizes))
    model.eval().save_pretrained(folder)
    return model, Pretrained(path=str(folder / "config.json"), shape=(3, 32, 32), size=32)


PATCHES = {"image_size": 32, "patch_size": 8, "hidden_size": 8, "intermediate_size": 8}
PATCHES |= {"num_hidden_layers": 1, "num_attention_heads": 2}
SWIN = {"image_size": 32, "embed_dim": 8, "depths": [1], "num_heads": [2], "window_size": 2}
MOBILE = {"hidden_sizes": [8, 8, 8], "neck_hidden_sizes": [8] * 6 + [24], "image_size": 32}


@pytest.mark.parametrize(
    ("name", "sizes"), [("swin", SWIN), ("siglip_vision_model", PATCHES), ("mobilevit", MOBILE)]
)
def test_a_model_without_a_class_token_gives_its_own_pooled_output(tmp_path, name, sizes):
    model, front_end = of_kind(tmp_path, name, initializer_range=0.5, **sizes)
    processor = {"image_processor_type": "ViTImageProcessor", "image_mean": 0.4, "image_std": 0.2}
    (tmp_path / "processor_config.json").write_text(json.dumps({"image_processor": processor}))
    x = torch.rand(4, 3, 32, 32)
    expected = torch.nn.functional.normalize(model((x - 0.4) / 0.2).pooler_output).detach()
    found = front_end.features(Examples(x.numpy(), np.zeros(4, int))).x
    np.testing.assert_allclose(found, expected, atol=1e-4)
    assert tried(front_end).width == expected.shape[1]


def test_a_masked_autoencoder_hides_no_patches(tmp_path):
    _, front_end = of_kind(tmp_path, "vit_mae", **PATCHES)
    examples = Examples(np.random.default_rng(0).random((4, 3, 32, 32), "f"), np.zeros(4, int))
    np.testing.assert_allclose(*(front_end.features(examples).x for _ in "ab"), atol=1e-5)


@pytest.mark.parametrize("pooling", ["cls", "mean"])
def test_an_encoder_of_texts_has_its_own_tokenizer_and_pooling(tmp_path, pooling):
    saved(model := bert(transformers.BertModel), tmp_path)
    kinds = {"": "Transformer", "1_Pooling": "Pooling"}
    modules = [
        {"idx": k, "name": str(k), "path": path, "type": f"sentence_transformers.models.{kind}"}
        for k, (path, kind) in enumerate(kinds.items())
    ]
    (tmp_path / "modules.json").write_text(json.dumps(modules))
    (tmp_path / "1_Pooling").mkdir()
    settings = {"word_embedding_dimension": 32, "pooling_mode": pooling}
    (tmp_path / "1_Pooling/config.json").write_text(json.dumps(settings))
    texts = reviews(5)[0]
    alone = (model(**tokenizer()(k, return_tensors="pt")).last_hidden_state[0] for k in texts)
    pooled = torch.stack([k[0] if pooling == "cls" else k.mean(0) for k in alone]).detach()
    examples = Examples(np.array(texts, object), np.zeros(5, int))
    found = Pretrained(path=str(tmp_path / "config.json")).features(examples).x
    np.testing.assert_allclose(found, torch.nn.functional.normalize(pooled), atol=1e-5)
