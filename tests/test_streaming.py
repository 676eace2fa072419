"""Data that does not fit gives the results of data that does. Here hardly anything fits."""

import copy
import tracemalloc

import h5py
import numpy as np
import pytest
import torch
from PIL import Image
from support import tiny
from torch import nn
from torch.utils.data import DataLoader, Dataset, TensorDataset

import genbounds
from genbounds.core import lazy
from genbounds.core.errors import GenboundsError, NotCovered
from genbounds.data.front_ends.gradients import Gradients
from genbounds.data.summary import summarised
from genbounds.data.user_file import UserFile
from genbounds.networks.mlp import Mlp
from genbounds.networks.network import Network
from genbounds.pipeline.audit import verdicts_on_results
from genbounds.store.examples import DatasetFile
from genbounds.training.recipe import Recipe, StopRule, TrainingSettings
from genbounds.training.train import train


@pytest.fixture
def shrink(monkeypatch):
    def limits(numbers=4000):
        monkeypatch.setattr(lazy, "BLOCK", 512)
        monkeypatch.setattr(lazy, "MAX_NUMBERS", numbers)

    return limits


def images(count, seed=0):
    generator = torch.Generator().manual_seed(seed)
    y = torch.randint(2, (count,), generator=generator)
    return torch.rand(count, 1, 6, 6, generator=generator) + 0.3 * y[:, None, None, None], y


def network():
    return nn.Sequential(nn.Conv2d(1, 2, 3), nn.Tanh(), nn.Flatten(), nn.Linear(32, 2))


def test_lazy_rows_index_as_an_array_does(shrink):
    shrink()
    x, rng = np.arange(3600.0).reshape(100, 6, 6), np.random.default_rng(0)
    rows = lazy.joined([lazy.lazy(x[:70].__getitem__, (70, 6, 6), float), x[70:]])
    for index in (
        3,
        -1,
        slice(5),
        slice(None, None, -3),
        rng.integers(100, size=50),
        x[:, 0, 0] > 99,
    ):
        np.testing.assert_array_equal(rows[index], x[index], strict=True)
    np.testing.assert_array_equal(
        lazy.mapped(rows[10:], np.sqrt).reshape(-1, 36)[5], x[15].ravel() ** 0.5
    )
    with pytest.raises(GenboundsError, match="needs all 200 examples in memory"):
        np.asarray(lazy.joined([rows, rows]))


@pytest.mark.parametrize("repeats", [None, "copies"])
def test_a_hold_out_bound_streams_its_dataset_to_the_same_audited_number(shrink, tmp_path, repeats):
    x, y = images(300)
    x[-5:], y[-5:] = x[:5], y[:5]
    model, others = network(), TensorDataset(images(200, 1)[0])
    whole = genbounds.hold_out_bound(model, x, y, repeats=repeats)
    shrink()
    loader = DataLoader(TensorDataset(x, y), 7, shuffle=True)
    found = genbounds.hold_out_bound(model, loader, train_data=others, repeats=repeats)
    assert found.terms == whole.terms
    assert found.terms["repeated"] == (0 if repeats else 10)
    found.save(tmp_path / "c.h5")
    assert [verdict.word for verdict in verdicts_on_results(tmp_path / "c.h5", 100)] == ["ok"]
    assert torch.equal(genbounds.load(tmp_path / "c.h5").predict(x[:9]), whole.predict(x[:9]))


class Generated(Dataset):
    def __init__(self, count, noisy_row=None):
        self.count, self.noisy_row = count, noisy_row

    def __len__(self):
        return self.count

    def __getitem__(self, row):
        rng = np.random.default_rng(None if row == self.noisy_row else row)
        return rng.random(8192, np.float32), row % 2


def test_the_memory_of_a_hold_out_bound_is_far_below_that_of_its_data(monkeypatch):
    monkeypatch.setattr(lazy, "BLOCK", 2**16)
    genbounds.hold_out_bound(model := nn.Linear(8192, 2), Generated(20))
    tracemalloc.start()
    genbounds.hold_out_bound(model, Generated(1000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1000 * 8192 * 4 / 5


def test_a_streamed_dataset_meets_the_same_checks_of_premises(shrink):
    shrink()
    x, y = images(300)
    standardised = (x - x.mean(dim=0)) / x.std(dim=0)
    for scored, seen, words in (
        (x, x[:100], "has seen 100 of the scored"),
        (x, 3 * x + 1, "up to a shift and a scale"),
        (standardised, None, "standardised by their own"),
    ):
        train_data = None if seen is None else TensorDataset(seen)
        with pytest.raises(NotCovered, match=words):
            genbounds.hold_out_bound(network(), TensorDataset(scored, y), train_data=train_data)
    shrink(10**6)
    for row in (0, 17):
        with pytest.raises(NotCovered, match="other inputs each time"):
            genbounds.hold_out_bound(nn.Linear(8192, 2), Generated(20, noisy_row=row))


@pytest.mark.parametrize("predictor", ["stochastic", "deterministic"])
def test_a_posterior_on_a_dataset_that_does_not_fit(shrink, tmp_path, predictor):
    (x, y), model = images(300), network()
    initial = copy.deepcopy(model)
    model[-1].weight.data *= 2
    settings = {"epochs": 1, "mc_draws": 30, "networks": 4, "predictor": predictor}
    settings |= {"mc_batch": 8, "pretrained": True}
    whole = genbounds.certify(model, initial, x, y, **settings)
    shrink(9000)
    found = genbounds.certify(model, initial, TensorDataset(x, y), **settings)
    assert found.value == pytest.approx(whole.value, rel=1e-4)
    found.save(tmp_path / "c.h5")
    assert [verdict.word for verdict in verdicts_on_results(tmp_path / "c.h5", 600)] == ["ok"]


def saved(folder, kind):
    x, y = (part.numpy() for part in images(200))
    x = (x * 190).astype(np.uint8)
    if kind == "npy":
        np.save(folder / "x.npy", x), np.save(folder / "y.npy", y)
        beside = {"y.npy": str(folder / "y.npy")}
        return UserFile(path=str(folder / "x.npy"), label="y.npy", divisor=255, beside=beside)
    if kind == "hdf5":
        with h5py.File(folder / "d.h5", "w") as file:
            file.update({"x": x[:150] / 7, "y": y[:150], "xt": x[140:] / 7, "yt": y[140:]})
        keys = {"features": "x", "test_features": "xt", "test_label": "yt", "standardise": 20}
        return UserFile(path=str(folder / "d.h5"), label="y", **keys)
    for row, (image, label) in enumerate(zip(x, y, strict=True)):
        (folder / "photos" / str(label)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image[0]).save(folder / "photos" / str(label) / f"{row}.png")
    return UserFile(path=str(folder / "photos"))


@pytest.mark.parametrize("kind", ["npy", "hdf5", "images"])
def test_a_file_goes_through_its_front_end_and_training_without_being_held(shrink, tmp_path, kind):
    source, model = saved(tmp_path, kind), Mlp(hidden=(4, 4), inputs=36, outputs=2)
    settings = TrainingSettings(Recipe("adam", batch_size=8), StopRule(2, epochs=2))

    def results(name):
        dataset, summary = summarised(source)
        (file := DatasetFile(tmp_path / f"{name}.h5")).save(dataset, {})
        sample = file.load().drawn(np.arange(120))
        trained = train(Network(model, model.initial_weights(0)), sample, settings).network
        features = Gradients(cells=2).apply(file.load(most=lazy.one_pass()))
        arrays = [sample.x[:50], features.test.x[:30], trained.predictor()(file.test_set().x)]
        return lazy.is_lazy(sample.x), summary, list(map(np.asarray, arrays))

    _, summary, arrays = results("held")
    shrink()
    is_lazy, again, streamed = results("streamed")
    assert is_lazy
    assert again == summary
    for own, expected in zip(streamed, arrays, strict=True):
        np.testing.assert_allclose(own, expected, atol=1e-5)


@pytest.mark.workflow
def test_a_study_on_data_that_does_not_fit(project):
    project.own_code()
    project.edit_code("src/genbounds/core/lazy.py", "BLOCK = 2**22", "BLOCK = 512")
    project.edit_code("src/genbounds/core/lazy.py", "= 500_000_000", "= 5000")
    project.edit_code("src/genbounds/measures/complexity/subject.py", "= 2**18", "= 256")
    saved(project.folder, "npy")
    analyses = {"hold_out": {}, "margin_bounds": {}, "pac_bayes": {"epochs": 1, "mc_draws": 20}}
    data = {"name": "file", "path": "x.npy", "label": "y.npy", "divisor": 255}
    study = tiny(data=data, sizes=[150], train={"batch_size": 8, "stop": {"epochs": 3}})
    project.run_study(study | {"analyses": analyses | {"measures": {"examples": 20}}})
    assert project.table("bounds")["value"].notna().any()
    assert " 0 failed" in project.genbounds("verify", "results", "--draws", "600")
    project.configure(studies={"s": study | {"analyses": {"pick_to_learn": {}}}})
    project.run("--dry-run", ok=False)
    assert "it holds all examples in memory" in project.output


class Rows(Dataset):
    """It gives only whole batches, as a DataLoader allows."""

    def __init__(self, make):
        self.make = make

    def __len__(self):
        return 300

    def __getitems__(self, rows):
        return [self.make(row) for row in rows]


def test_streaming_keeps_fractions_and_notices_small_noise_and_random_labels(shrink):
    shrink(10**6)
    x = torch.rand(300, 4) * 0.9 + 0.05
    x[:3], y = x[:3].round(), torch.ones(300).long()
    model = nn.Linear(4, 2)
    model.weight.data, model.bias.data = torch.tensor([[0.0] * 4, [1] * 4]), torch.zeros(2)
    mixed = Rows(lambda row: (x[row].long() if row < 3 else x[row], 1))
    assert (
        genbounds.hold_out_bound(model, mixed).value == genbounds.hold_out_bound(model, x, y).value
    )
    for make in (
        lambda row: (torch.cat([torch.tensor([1.7e9]), torch.rand(3)]), 1),
        lambda row: (x[row], torch.randint(2, ())),
    ):
        with pytest.raises(NotCovered, match="other inputs each time"):
            genbounds.hold_out_bound(model, Rows(make))


def test_one_standardised_feature_among_many_is_found_in_a_stream(shrink):
    shrink(10**6)
    x, y = torch.rand(40, 3000), torch.arange(40) % 2
    x[:, 1234] = (x[:, 1234] - x[:, 1234].mean()) / x[:, 1234].std()
    with pytest.raises(NotCovered, match="standardised by their own"):
        genbounds.hold_out_bound(nn.Linear(3000, 2), TensorDataset(x, y))
