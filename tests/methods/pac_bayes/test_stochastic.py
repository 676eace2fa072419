import pytest
import torch

from genbounds.task.surrogates import error_probability


@pytest.mark.parametrize("outputs", [1, 2, 4])
def test_the_smooth_error_is_unbiased(outputs):
    torch.manual_seed(0)
    centre, deviation = torch.randn(outputs), torch.rand(outputs) + 0.5
    logits = centre + deviation * torch.randn(200_000, outputs)
    wrong = logits[:, 0] > 0 if outputs == 1 else logits.argmax(dim=1) != 0
    moments = (centre.expand_as(logits), deviation.expand_as(logits))
    smooth = error_probability(*moments, torch.zeros(200_000, dtype=torch.long))
    assert smooth.item() == pytest.approx(wrong.double().mean().item(), abs=0.005)
