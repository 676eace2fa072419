"""The files of the oldest release, through the classes that know what older files lack."""

import shutil

import numpy as np
import pytest
from support import RELEASES

from genbounds.measures.s_prime import Plane
from genbounds.methods.pac_bayes.posterior import Scores, read_posterior
from genbounds.methods.private_pac_bayes.draws import GibbsRun
from genbounds.networks.layers import Convolution, parameter_count
from genbounds.networks.mlp import Mlp
from genbounds.store.checkpoint import CheckpointFile, InitialFile
from genbounds.store.examples import DatasetFile, SampleFile
from genbounds.store.graph import WithGraph
from genbounds.store.hdf5 import Stored
from genbounds.store.measurement import MeasurementFile
from genbounds.store.resume import ResumeFile
from genbounds.store.rows import RowsFile

WITH_ROWS = [
    *("measure", "bounds", "margin_histogram", "flatness", "trajectory", "two_solutions"),
    *("score_s_prime", "certify", "private_bound"),
]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    shutil.unpack_archive(RELEASES["6de2454"] / "results.tar.gz", folder, filter="data")

    def of_stage(stage, kind):
        found = [kind(path) for path in sorted(folder.glob(f"results/cache/{stage}/*.h5"))]
        assert found
        return found

    return of_stage


def test_data_sets_without_a_shape_have_flat_rows(files):
    with np.load(RELEASES["6de2454"] / "images.npz") as images:
        count, pixels = len(images["y"]), images["x"][0].size
    spheres, images = sorted(files("dataset", DatasetFile), key=lambda file: "train" in file)
    assert "shape" not in images.attributes()
    assert spheres.load().train is None
    assert spheres.test_set().x.shape == (64, 5)
    pooled = images.load()
    assert pooled.train.x.shape == (count - len(pooled.test.y), pixels)
    assert pooled.divisor == 255
    np.testing.assert_allclose(images.test_set().x, pooled.test.x / 255, rtol=1e-6)
    (features,) = files("features", DatasetFile)
    np.testing.assert_array_equal(features.load().train.y, pooled.train.y)


def test_samples_load_as_examples_or_through_their_indices(files):
    sizes = set()
    for train in files("train", CheckpointFile):
        dataset = train.input("dataset", DatasetFile).path if "dataset" in train.inputs() else None
        sample = train.input("sample", SampleFile).load(dataset)
        assert sample.x.shape[1] == train.settings()["model"]["inputs"]
        sizes.add((len(sample.x), len(sample.y), bool(dataset)))
    assert sizes == {(200, 200, False), (160, 160, True)}
    (mirrored,) = files("s_prime", SampleFile)
    assert mirrored.load().x.shape == (200, 5)


def test_checkpoints_start_at_their_initial_weights_and_keep_their_snapshots(files):
    architecture, snapshots = Mlp(inputs=5, hidden=(8,), outputs=2), set()
    for file in files("train", CheckpointFile):
        checkpoint = file.load(architecture)  # it is only handed on
        initial = file.input("initial", InitialFile).load(architecture)
        np.testing.assert_equal(checkpoint.initial, initial.weights)
        assert checkpoint.status == "converged"
        assert checkpoint.epochs == file.settings()["stop"]["epochs"]
        for weights in (checkpoint.network.weights, *checkpoint.snapshots.values()):
            assert weights.keys() == initial.weights.keys()
        snapshots.add(tuple(checkpoint.snapshots))
    assert snapshots == {(), (2,)}


def test_measurements_give_the_median_margin_of_their_rows(files):
    for file in files("measure", MeasurementFile):
        (run,) = RowsFile(file.path).load()["runs"]
        assert np.median(file.load().margins) == pytest.approx(run["median_margin"])


def test_posteriors_get_the_geometry_that_they_did_not_store(files):
    convolutions = []
    for file in files("posterior", WithGraph):
        assert "convolutions" not in file.attributes()
        network = read_posterior(file, None).network
        assert parameter_count(network.layers) == sum(w.size for w in network.weights.mean.values())
        convolutions += [layer for layer in network.layers if isinstance(layer, Convolution)]
    with np.load(RELEASES["6de2454"] / "images.npz") as images:
        side = int(images["x"][0].size ** 0.5)
    assert [(layer.input_shape, layer.stride) for layer in convolutions] == [
        ((1, side, side), 2),
        ((2, side // 2, side // 2), 2),
    ]


def test_estimates_load_without_their_seed(files):
    for file in files("monte_carlo", Stored):
        scores = Scores.read(file)
        assert scores.seed is None
        assert scores.estimate.draws >= 4000
        assert (scores.prior_error is None) == (
            file.input("posterior", Stored).attribute("seen") == 0
        )
    assert all(0 < file.attribute("error") < 1 for file in files("stochastic_s_prime", Stored))


def test_draws_slices_and_saved_states_load(files):
    (gibbs,), (slices,) = files("gibbs", Stored), files("slices", Stored)
    assert GibbsRun.read(gibbs).passes == 2
    assert (
        GibbsRun.read(gibbs).draws.error.shape
        == GibbsRun.read(gibbs).draws.prior_loss.shape
        == (4,)
    )
    assert slices.array("axis").shape == (8,)
    assert Plane(**slices.group("train0")).margin.shape == (8, 8)
    assert all(file.load() for file in files("resume", ResumeFile))


@pytest.mark.parametrize("stage", WITH_ROWS)
def test_rows_load(files, stage):
    assert all(any(file.load().values()) for file in files(stage, RowsFile))
