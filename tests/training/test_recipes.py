"""Optimisers, schedules and augmentation, against plain torch."""

import numpy as np
import pytest
import torch
from library_support import training_problem
from torch import nn, optim

from genbounds.core.arrays import Examples
from genbounds.core.usercode import UserObject
from genbounds.networks.importing import import_network
from genbounds.networks.modules import weights_of
from genbounds.networks.network import Network
from genbounds.networks.own import OwnModel
from genbounds.training.recipe import Recipe, StopRule, TrainingSettings
from genbounds.training.reference import ReferenceTrainer, augmented
from genbounds.training.train import train

OWN = """
from torch import nn, optim
def rmsprop(parameters, lr): return optim.RMSprop(parameters, lr)
def lazy(outputs): return nn.Sequential(nn.LazyLinear(5), nn.BatchNorm1d(5), nn.Linear(5, outputs))
"""
RATES = {
    "cosine": lambda optimizer: optim.lr_scheduler.CosineAnnealingLR(optimizer, 4),
    "step": lambda optimizer: optim.lr_scheduler.MultiStepLR(optimizer, [1, 3], 0.1),
}


@pytest.fixture
def own(tmp_path):
    (tmp_path / "own.py").write_text(OWN)
    return str(tmp_path / "own.py")


@pytest.mark.parametrize("schedule", RATES)
@pytest.mark.parametrize(
    ("name", "kind", "decay"),
    [
        ("sgd", optim.SGD, 0),
        ("sgd", optim.SGD, 0.1),
        ("adam", optim.Adam, 0.1),
        ("adamw", optim.AdamW, 0.1),
        ("own", optim.RMSprop, 0),
    ],
)
def test_training_is_that_of_a_plain_loop(own, name, kind, decay, schedule):
    network, sample = training_problem(3, depth=1)
    recipe = Recipe(
        *(name, "softmax_ce", 0.01),
        weight_decay=decay,
        schedule=schedule,
        milestones=(1, 3),
        own_optimizer=UserObject(own, "rmsprop"),
        options={"lr": 0.01},
    )
    found = train(network, sample, TrainingSettings(recipe, StopRule(4, epochs=4)))

    module, x, y = network.module(), torch.tensor(sample.x), torch.tensor(sample.y)
    optimizer = kind(module.parameters(), lr=0.01, weight_decay=decay)
    rates = RATES[schedule](optimizer)
    for _ in range(4):
        for inputs, labels in zip(x.split(64), y.split(64), strict=True):
            optimizer.zero_grad()
            nn.functional.cross_entropy(module(inputs), labels).backward()
            optimizer.step()
        rates.step()
    for key, expected in weights_of(module).items():
        np.testing.assert_allclose(found.network.weights[key], expected, atol=2e-6)


def test_a_lazy_layer_and_batch_norm_with_one_row_left_over_train(own):
    architecture = OwnModel(own, "lazy", inputs=3, outputs=2)
    x = np.random.default_rng(0).standard_normal((65, 3), np.float32)
    settings = TrainingSettings(Recipe(loss="softmax_ce", batch_size=16), StopRule(20, epochs=20))
    start = Network(architecture, architecture.initial_weights(0))
    found = train(start, Examples(x, (x[:, 0] > 0).astype(int)), settings)
    assert found.curve["train_error"][-1] < 0.1


def test_a_channels_last_model_resumes_as_if_it_had_never_stopped():
    module = nn.Sequential(nn.Conv2d(3, 4, 2), nn.Flatten(), nn.Linear(36, 2))
    network = import_network(module.to(memory_format=torch.channels_last), np.zeros((1, 3, 4, 4)))
    sample = Examples(torch.randn(20, 3, 4, 4).numpy(), np.arange(20) % 2)
    whole, resumed = (ReferenceTrainer(network, sample, Recipe("adam"), "cpu") for _ in range(2))
    whole.run_epoch(np.arange(20), 0)
    resumed.restore(whole.weights(), whole.optimizer_state())
    for trainer in (whole, resumed):
        trainer.run_epoch(np.arange(20), 1)
    np.testing.assert_equal(resumed.weights(), whole.weights())


def test_each_image_gets_its_own_flip_and_shift():
    torch.manual_seed(0)
    image = torch.arange(1.0, 25).reshape(2, 3, 4)
    recipe = Recipe(augment=("crop", "flip"), crop_padding=1, image=(2, 3, 4))
    found = {tuple(row.tolist()) for row in augmented(image.flatten().repeat(500, 1), recipe)}
    padded = [np.pad(side, [(0, 0), (1, 1), (1, 1)]) for side in (image, image.flip(2))]
    crops = (side[:, i : i + 3, j : j + 4] for side in padded for i in range(3) for j in range(3))
    assert found == {tuple(crop.ravel().tolist()) for crop in crops}
