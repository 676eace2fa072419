"""The configs in config/, and the files that are generated from the settings."""

import pytest
import yaml
from support import ROOT, plan_of

from genbounds.pipeline.build import build_plan
from genbounds.pipeline.config.load import load, load_file
from genbounds.pipeline.config.reference import GENERATED
from genbounds.pipeline.config.sweep import resolved_study


@pytest.mark.parametrize("path", sorted((ROOT / "config").glob("*.yaml")), ids=lambda p: p.stem)
def test_a_shipped_config_plans_and_its_resolved_form_plans_the_same(path, monkeypatch, tmp_path):
    (tmp_path / "config.json").write_text('{"hidden_size": 384, "patch_size": 14}')
    (tmp_path / "model.safetensors").touch()
    monkeypatch.setattr("huggingface_hub.snapshot_download", lambda *_, **__: tmp_path)
    config = load_file(path)
    resolved = {name: resolved_study(variants) for name, variants in config.studies.items()}
    again = load(yaml.safe_load(yaml.safe_dump({"studies": resolved})))
    assert build_plan(again).studies == build_plan(config).studies


def test_only_published_settings_are_compared_with_published_figures():
    study = yaml.safe_load((ROOT / "config/blog.yaml").read_text())["studies"]["norm-growth"]

    def tables(study):
        plan = plan_of(study)
        return plan.jobs[plan.studies["s"].tables].settings["tables"]

    assert "published" in tables(study)
    assert "published" not in tables(study | {"model": {"name": "mlp", "hidden": [999]}})


@pytest.mark.parametrize("file", GENERATED)
def test_generated_files_are_current(file):
    assert (ROOT / file).read_text(encoding="utf-8") == GENERATED[file](), "run make docs"
