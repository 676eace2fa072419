"""The Python calls and the workflow are one implementation, so they give the same numbers."""

import numpy as np
import pytest
import torch
from support import Project
from torch import nn

import genbounds
from genbounds.measures.terms import MEASURES
from genbounds.store.examples import DatasetFile, SampleFile
from genbounds.store.posterior import PosteriorFile

BOUNDS = {"bounds": list(MEASURES), "margin_rules": ["target", "median", "best"], "gamma": 0.5}
CERTIFICATE = {"epochs": 3, "mc_draws": 2000, "theorem": ["maurer", "catoni"], "candidates": 2}
SEED = 3
MODELS = {
    "mlp": {"name": "mlp", "hidden": [12]},
    "cnn": {"name": "cnn", "channels": [2, 3], "kernel": 3, "stride": 2},
}


def users_module(name):
    """The cnn takes images, so an Identity holds the place of the workflow's Unflatten."""
    if name == "mlp":
        return nn.Sequential(nn.Linear(81, 12), nn.ReLU(), nn.Linear(12, 2))
    return nn.Sequential(
        nn.Identity(),
        nn.Conv2d(1, 2, 3, 2),
        nn.ReLU(),
        nn.Conv2d(2, 3, 3, 2),
        nn.ReLU(),
        nn.Flatten(),
        nn.Linear(3, 2),
    )


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A study for each model, on images of which the left or the right is the brighter."""
    project, rng = Project(tmp_path_factory.mktemp("same_numbers")), np.random.default_rng(0)
    y = rng.integers(2, size=250)
    x = rng.random((250, 9, 9)) + (2 * y - 1)[:, None, None] * np.linspace(-0.3, 0.3, 9)
    np.savez(project.folder / "images.npz", x=x.astype(np.float32), y=y)
    study = {
        "data": {"name": "file", "path": "images.npz", "label": "y"},
        "train": {"lr": 0.1, "batch_size": 8, "stop": {"epochs": 10}},
        "sizes": [160],
        "seeds": [SEED],
        "analyses": {"margin_bounds": BOUNDS, "pac_bayes": CERTIFICATE},
    }
    studies = {name: study | {"model": model} for name, model in MODELS.items()}
    project.configure(studies=studies, device="cpu")
    project.run("--until", *(f"tables_{name}" for name in MODELS))
    return project


def arguments(project, name):
    """The stored model, its initial weights and its sample."""
    checkpoint = project.stored(project.table("runs", name)["checkpoint"][0])
    model = users_module(name)
    model.load_state_dict({k: torch.tensor(v) for k, v in checkpoint.group("final").items()})
    dataset = checkpoint.input("dataset", DatasetFile)
    x, y = checkpoint.input("sample", SampleFile).load(dataset.path)
    x = x.reshape(-1, 1, 9, 9) if name == "cnn" else x.reshape(-1, 81)
    return model, checkpoint.group("initial"), x, y


@pytest.mark.parametrize("name", MODELS)
def test_margin_bounds_gives_the_rows_of_the_table(finished, name):
    found = genbounds.margin_bounds(*arguments(finished, name), **BOUNDS)
    found, table = (
        rows.set_index(["bound", "margin_rule"]).sort_index()
        for rows in (found, finished.table("bounds", name))
    )
    assert found.index.equals(table.index)
    assert found["note"][found["note"] != ""].to_dict() == table["note"].dropna().to_dict()
    assert table.loc["bartlett17", "guarantee"].notna().all()
    numbers = found.columns.drop("note")
    # The workflow scores an mlp in NumPy, whose float32 margins round otherwise than torch's.
    rtol = 1e-5 if name == "mlp" else 1e-12
    np.testing.assert_allclose(found[numbers].astype(float), table[numbers], rtol=rtol)


@pytest.mark.parametrize("name", MODELS)
def test_certify_gives_the_row_and_the_posterior_of_the_workflow(finished, name):
    table = finished.table("certificates", name).set_index("predictor", drop=False)
    row = table.loc["stochastic"]
    mc_seed = finished.stored(row["estimate"]).attribute("seed")
    found = genbounds.certify(
        *arguments(finished, name), **CERTIFICATE, seed=SEED, mc_seed=mc_seed, device="cpu"
    )
    assert 0 < row["mc_error"] < row["certificate"] < 1
    assert found.value == pytest.approx(row["certificate"], rel=1e-12)
    of_the_workflow_alone = ["m", "seed", "test_error", "posterior", "estimate", "claim"]
    expected = row.dropna().drop(of_the_workflow_alone).to_dict()
    terms = {column: value for column, value in found.terms.items() if value not in (None, "")}
    assert terms.keys() == expected.keys()
    for column, value in expected.items():
        assert terms[column] == (
            pytest.approx(value, rel=1e-12) if isinstance(value, float) else value
        )
    stored = PosteriorFile(finished.results / row["posterior"])
    np.testing.assert_equal(vars(found.posterior), vars(stored.gaussian("posterior")))
    np.testing.assert_equal(vars(found.prior), vars(stored.gaussian("prior")))
