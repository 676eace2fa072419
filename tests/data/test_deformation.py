import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from genbounds.core.arrays import Examples
from genbounds.data import dataset
from genbounds.data.dataset import ByteRows
from genbounds.data.deformation import UNIT, deform, displacements
from genbounds.measures.measurement import measure
from genbounds.networks.mlp import Mlp
from genbounds.networks.network import Network
from genbounds.training.recipe import Recipe, StopRule, TrainingSettings
from genbounds.training.train import train

ROWS, COLUMNS = np.mgrid[:28, :28]
IMAGES = np.array(
    [250 * np.exp(-((ROWS - 14) ** 2 + (COLUMNS - centre) ** 2) / 30) for centre in (10, 14, 18)],
    np.uint8,
)


def pool(seed=0):
    examples = Examples(IMAGES[:, None], np.arange(3))
    return dataset.Dataset(examples, examples, list("abc"), 255.0, seed)


@pytest.mark.parametrize("position", [3, 7, 10**9])
def test_a_copy_is_scipys_warp_by_the_interpolated_field(position):
    at_nodes = (ROWS / 9, COLUMNS / 9)
    down, over = (map_coordinates(k / UNIT, at_nodes, order=1) for k in displacements(5, position))
    expected = map_coordinates(
        IMAGES[position % 3].astype(float),
        (ROWS + down, COLUMNS + over),
        order=1,
        mode="grid-constant",
    )
    (found,) = deform(IMAGES, np.array([position]), 5)
    assert np.abs(found - expected).max() < 4 < np.abs(IMAGES[position % 3] - expected).max()


def test_an_example_depends_on_its_position_and_the_seed_alone():
    drawn = pool().drawn(np.arange(300))
    assert np.array_equal(drawn.x[:3, 0], IMAGES / np.float32(255))
    assert np.array_equal(drawn.y, np.arange(300) % 3)
    assert len(np.unique(drawn.flat, axis=0)) == 300
    assert np.array_equal(pool().drawn(np.array([200, 7])).x, drawn.x[[200, 7]])
    assert not np.array_equal(pool(1).drawn(np.array([7])).x, drawn.x[[7]])


@pytest.mark.parametrize(("hidden", "momentum"), [((4,), 0), ((4, 4), 0), ((4,), 0.5)])
def test_images_that_stay_bytes_give_the_same_network_and_norms(monkeypatch, hidden, momentum):
    floats = pool().drawn(np.arange(40))
    monkeypatch.setattr(dataset, "MAX_AS_FLOATS", 0)
    kept = pool().drawn(np.arange(40))
    if not momentum:
        monkeypatch.setattr(ByteRows, "__array__", lambda *_, **__: pytest.fail("converted whole"))
    model = Mlp(inputs=784, hidden=hidden, outputs=3)
    settings = TrainingSettings(Recipe(batch_size=1, momentum=momentum), StopRule(2, epochs=2))
    first, second = (
        measure(train(Network(model, model.initial_weights(0)), sample, settings), sample)
        for sample in (floats, kept)
    )
    assert isinstance(kept.x, ByteRows)
    assert np.array_equal(first.margins, second.margins)
    assert first.norms == second.norms
