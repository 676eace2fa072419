"""A language model that sees the token that it predicts has no loss to speak of."""

import numpy as np
import torch
from torch import Tensor, nn

from genbounds.core.arrays import NO_TOKEN, Array, chunks
from genbounds.core.errors import NotCovered
from genbounds.core.torch_state import seed_all
from genbounds.networks.calling import token_logits
from genbounds.networks.inputs import as_input, is_costly
from genbounds.networks.modules import rows_for

MOST_CUTS, FEW_CUTS = 512, 6
NOISE = 0.02
MASKED = -1e3  # A logit this low stands for a token that is ruled out.
TOLERANCE = 1e-4  # This is a share of the largest logit.


@torch.no_grad()
def check_causal(module: nn.Module, x: Array) -> None:
    """Change the longest row from each position on, and see that no earlier prediction changes.

    The weights are also tried with noise, as a fit could fill zeros that hide the future.
    """
    row, generator = x[(x != NO_TOKEN).sum(axis=1).argmax()], torch.Generator().manual_seed(0)
    noisy = {
        name: p + NOISE * torch.randn(p.shape, generator=generator).to(p)
        for name, p in module.named_parameters()
        if p.is_floating_point()
    }
    for weights in (None, noisy):
        _check_row(module.eval(), row, weights)


def _check_row(module: nn.Module, row: Array, weights: dict[str, Tensor] | None) -> None:
    rng, length = np.random.default_rng(0), int((row != NO_TOKEN).sum())
    known = np.union1d(row[:length], [0, 1])
    steps = rng.integers(1, len(known), len(row))
    others = known[(np.searchsorted(known, row) + steps) % len(known)]
    count = min(length - 1, FEW_CUTS if is_costly(module) else MOST_CUTS)
    cuts = np.unique(np.linspace(1, length - 1, count).round().astype(int))

    def logits(given: Array) -> Tensor:
        """A NaN counts as masked, so that it differs from any logit that is not."""
        seed_all(0)
        found = token_logits(module, as_input(module, given), weights)
        return found.nan_to_num(MASKED, -MASKED).clamp(min=MASKED)

    own = logits(np.stack([row, row]))[:1]
    limit = TOLERANCE * own.where(own.abs() < -MASKED, 0).abs().max()
    # The end of a text is in the future too, so the rows are also cut short.
    for future in (np.where(row == NO_TOKEN, row, others), NO_TOKEN):
        for part in chunks(len(cuts), rows_for(module, len(row))):
            is_past = np.arange(len(row)) < cuts[part, None]
            width = (changed := logits(np.where(is_past, row, future))).shape[1]
            gaps = (changed - own[:, :width]).abs().amax(dim=2)
            if len(places := np.argwhere((gaps > limit).cpu().numpy() & is_past[:, :width])):
                raise NotCovered(
                    f"it looks ahead: its prediction at position {places[0, 1]} changes with later "
                    "tokens, or with the text's length. Use a causal model, which masks them"
                )
