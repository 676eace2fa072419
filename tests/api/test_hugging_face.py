"""Models of transformers and PEFT, with their own loaders and folders."""

import copy
import os
import re
import shutil
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
import torch
import transformers
from library_support import audited
from peft import LoraConfig, get_peft_model
from text_support import bert, loader, reviews, saved, tokenizer

import genbounds
from genbounds.core import hub
from genbounds.core.errors import GenboundsError
from genbounds.networks.importing import import_network
from genbounds.networks.modules import weights_of
from genbounds.networks.weight_names import weights_from
from genbounds.verify.audit import verdicts_on_files

Classifier = transformers.BertForSequenceClassification
QUICK = {"epochs": 2, "mc_draws": 200}


@pytest.fixture(autouse=True)
def _no_backbone_in_use():
    yield
    hub.BACKBONES.clear()


def with_lora(model, **options):
    return get_peft_model(model, LoraConfig(task_type="SEQ_CLS", r=1, **options))


def tuned(model, batches):
    optimizer = torch.optim.Adam([p for p in model.parameters() if p.requires_grad], 0.02)
    for batch in [*batches] * 2:
        optimizer.zero_grad()
        model(**batch).loss.backward()
        optimizer.step()
    return model


def error_of(model, count, seed):
    """Score each text alone, so that there is no padding."""
    texts, labels = reviews(count, seed)
    own = tokenizer()
    found = [model.eval()(**own(text, return_tensors="pt")).logits.argmax() for text in texts]
    return np.mean(np.array(found) != labels)


def test_a_padded_loader_is_scored_as_its_texts_alone():
    model = bert()
    found = genbounds.hold_out_bound(model, loader(100))
    assert 0 < found.terms["test_error"] == error_of(model, 100, 0)


def test_lora_is_certified_from_its_loader_and_saved_without_its_backbone(tmp_path):
    model = with_lora(Classifier.from_pretrained(saved(bert(), tmp_path / "body")))
    initial, train = copy.deepcopy(model), loader(400)
    found = genbounds.certify(
        tuned(model, train), initial, train, test=loader(50, 1), pretrained=True, **QUICK
    )
    assert error_of(found.sample(), 100, 2) < found.value < 0.4
    assert audited(found, tmp_path).word == "ok"
    with h5py.File(tmp_path / "certificate.h5") as file:
        entries = []
        file.visititems(lambda _, entry: entries.append(entry))
        matrices = [k for k in entries if getattr(k, "shape", ()) == (32, 32)]
        assert not matrices
        assert {k.attrs.get("frozen_from") for k in entries} == {None, str(tmp_path / "body")}
    shutil.rmtree(tmp_path / "body")
    saved(bert(), tmp_path / "body")
    (verdict,) = verdicts_on_files(tmp_path / "certificate.h5", 100)
    assert verdict.word != "ok"
    assert "Put that folder back" in str(verdict)


def test_every_other_call_takes_them(tmp_path):
    initial, train = with_lora(bert()), loader(200)
    model = tuned(copy.deepcopy(initial), train)
    coded = genbounds.code_length(initial, train, dimension=20, epochs=2, pretrained=True)
    assert audited(coded, tmp_path).word == "ok"
    unlabelled = tokenizer()(reviews(200, 1)[0], padding=True, return_tensors="pt")
    unchanged = genbounds.disagreement(model, coded, unlabelled, train_data=train)
    differs = coded.predict(unlabelled) != model.eval()(**unlabelled).logits.argmax(1).numpy()
    assert unchanged.value > min(0.999, coded.value + differs.mean())
    measures = genbounds.complexity_measures(model, initial, train, measures=["cross_entropy"])
    losses = [model(**batch).loss.item() for batch in train]
    assert measures.value[0] == pytest.approx(np.mean(losses), rel=1e-3)
    bounds = genbounds.margin_bounds(model, initial, train).set_index("bound")
    assert "tokens" in bounds.note.bartlett17
    assert bounds.value.parameter_count > 0


def read(path, model, **options):
    x = np.ones(2, [("input_ids", int, 4), ("attention_mask", int, 4)])
    return weights_from(path, import_network(model, x), **options)


def test_shards_are_loaded_together_or_not_at_all(tmp_path):
    saved(model := bert(), tmp_path, max_shard_size="10KB")
    for path in (tmp_path, tmp_path / "model.safetensors.index.json"):
        np.testing.assert_equal(read(path, bert()), weights_of(model))
    first, *_, last = sorted(tmp_path.glob("model-*"))
    with pytest.raises(GenboundsError, match=r"shards. Name their folder"):
        read(first, bert(), partial=True)
    last.unlink()
    with pytest.raises(GenboundsError, match=f"{last.name}, which is missing"):
        read(tmp_path, bert())


def test_stale_buffers_and_a_missing_prefix_load_as_in_transformers(tmp_path):
    model, own = bert(), bert()
    stale = {"bert.embeddings.position_ids": torch.arange(16)[None]}
    torch.save(model.state_dict() | stale, tmp_path / "old.pt")
    np.testing.assert_equal(read(tmp_path / "old.pt", own), weights_of(model))
    torch.save(model.bert.state_dict(), tmp_path / "body.pt")
    model.classifier = own.classifier
    np.testing.assert_equal(read(tmp_path / "body.pt", own, partial=True), weights_of(model))


def test_the_folder_of_an_adapter(tmp_path):
    body = bert()
    model = tuned(with_lora(copy.deepcopy(body)), loader(16))
    model.save_pretrained(tmp_path)
    np.testing.assert_equal(read(tmp_path, with_lora(copy.deepcopy(body))), weights_of(model))
    with pytest.raises(GenboundsError, match="lora_alpha = 8, and the model has 1"):
        read(tmp_path, with_lora(copy.deepcopy(body), lora_alpha=1))
    with pytest.raises(GenboundsError, match=r"Set model.lora"):
        read(tmp_path, body)


@pytest.mark.example
@pytest.mark.parametrize(
    ("name", "file", "options", "most"),
    [
        ("lora", "stsa.binary.train", "--count 400 --epochs 1 --draws 100", 1),
        ("distilgpt2", "imdb-unlabelled.csv.gz", "--count 30 --tokens 16", 12),
    ],
)
def test_short_forms_of_the_shipped_examples(project, name, file, options, most):
    if not (path := Path(os.environ.get("GENBOUNDS_DATA_DIR", ""), "text", file)).is_file():
        pytest.skip(f"there is no {path}")
    script = Path(__file__).parents[2] / "examples/hugging_face" / f"{name}.py"
    printed = project.call([sys.executable, script, path.absolute(), *options.split()])
    assert float(re.search(r"≤ ([\d.]+)", printed)[1]) < most
    assert (project.folder / f"{name}.h5").stat().st_size < 5e6  # It holds no frozen weights.
    assert "1 verified" in project.genbounds("verify", f"{name}.h5", "--draws", "200")
