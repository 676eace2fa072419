"""The measures from gradients and outputs, beside naive twins."""

import numpy as np
import pytest
import torch
from complexity_support import M, fitted, measured, naive_margins
from torch import nn
from torch.nn import functional

from genbounds.measures.complexity import outputs


def test_the_measures_from_gradients_equal_their_naive_twins(mlp, table):
    model, _, x, y = mlp
    parameters, values = dict(model.named_parameters()), table["value"]
    flat = torch.cat([p.detach().ravel() for p in parameters.values()])
    is_weight = torch.cat([torch.full((p.numel(),), p.ndim > 1) for p in parameters.values()])

    def losses(flat):
        parts = zip(
            parameters.items(), flat.split([p.numel() for p in parameters.values()]), strict=True
        )
        logits = torch.func.functional_call(model, {k: v.view_as(p) for (k, p), v in parts}, x)
        return functional.cross_entropy(logits, y, reduction="none")

    gradients = torch.autograd.functional.jacobian(losses, flat)
    hessian = torch.autograd.functional.hessian(lambda flat: losses(flat).mean(), flat)
    fisher_rao = 4**2 * (gradients @ (flat * is_weight)).square().mean()
    assert values["fisher_rao"] == pytest.approx(float(fisher_rao / M) ** 0.5)
    assert values["gradient_noise"] == pytest.approx(float(gradients.var(0, correction=0).sum()))
    assert values["hessian_top"] == pytest.approx(
        float(torch.linalg.eigvalsh(hessian)[-1]), rel=2e-3
    )
    error = float(table["note"]["hessian_trace"].split()[-1])
    assert abs(values["hessian_trace"] - hessian.trace()) < 3 * error < 0.5 * hessian.trace()
    assert values["cross_entropy"] == pytest.approx(float(losses(flat).mean()))
    p = model(x).detach().softmax(dim=1)
    assert values["negative_entropy"] == pytest.approx(float((p * p.log()).sum(dim=1).mean()))


def test_mixup_equals_its_naive_twin_and_scikit_learn():
    from sklearn.metrics import davies_bouldin_score

    torch.manual_seed(0)
    model, *rest = fitted(nn.Sequential(nn.Linear(5, 8), nn.ReLU(), nn.Linear(8, 3)), steps=3)
    x, y = rest[1:]
    other = outputs.partners(y.numpy(), seed=0)
    assert (y[other] == y).all()
    assert (other != np.arange(M)).all()
    error = (naive_margins(model, (x + x[other]) / 2, y) <= 0).mean()
    index = davies_bouldin_score(model[0](x).detach(), y)
    values = measured((model, *rest), ["mixup_error", "mixup_davies_bouldin"])["value"]
    assert error > 0
    assert list(values) == pytest.approx([error, error * index])


def test_the_index_of_a_convolutional_network_is_that_of_its_pooled_first_layer():
    from sklearn.metrics import davies_bouldin_score

    parts = nn.Conv2d(1, 2, 3), nn.ReLU(inplace=True), nn.Flatten(), nn.Linear(162, 3)
    model, x, y = nn.Sequential(*parts), torch.randn(40, 1, 11, 11), torch.arange(40) % 3
    pooled = model[0](x)[..., :8, :8].reshape(40, 2, 2, 4, 2, 4).amax(dim=(3, 5)).detach()
    error, both = measured((model, None, x, y), ["mixup_error", "mixup_davies_bouldin"])["value"]
    assert both == pytest.approx(error * davies_bouldin_score(pooled.flatten(1), y), rel=1e-5)


def test_a_squared_loss_takes_the_activated_output_as_in_training(mlp):
    model, initial = (nn.Sequential(*part, nn.Sigmoid()) for part in mlp[:2])
    x, y = mlp[2:]
    losses = (model(x) - functional.one_hot(y)).square().mean(dim=1)
    gradients = torch.stack(
        [
            nn.utils.parameters_to_vector(
                torch.autograd.grad(loss, [*model.parameters()], retain_graph=True)
            )
            for loss in losses
        ]
    )
    found = measured((model, initial, x, y), ["cross_entropy", "gradient_noise"], loss="squared")
    expected = [losses.mean().item(), gradients.var(dim=0, correction=0).sum().item()]
    assert found["value"].tolist() == pytest.approx(expected)
