"""The hold-out bound of any classifier, in one call."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import nn

from genbounds.api.certificate import Certificate
from genbounds.api.examples import PROBE_ROWS, count_classes
from genbounds.api.isolation import isolated
from genbounds.api.premises import Seen, given
from genbounds.certificates.hold_out import HoldOutClaim, blueprint_of, logits_of, predictor_row
from genbounds.certificates.rescoring import check_network, check_one_input, scored_alone
from genbounds.core.arrays import Array, Examples, chunks
from genbounds.core.errors import GenboundsError, NotCovered
from genbounds.core.repeats import Repeats
from genbounds.core.torch_state import draws_numbers
from genbounds.networks.calling import call
from genbounds.networks.importing import import_network
from genbounds.networks.modules import as_array, as_input, predict
from genbounds.networks.network import Network
from genbounds.store.blueprint import Entries
from genbounds.store.certificate import hold_out_entries


@dataclass(frozen=True)
class _Function:
    """Gives scores or class numbers, from inputs of the kind that the user has."""

    function: Callable[[Any], Any]
    takes_tensors: bool
    classes: int
    """At least so many, where it gives their numbers."""

    def logits(self, x: Array, any_class: bool = True) -> Array:
        """One input at a time, as nothing shows what the rows of a batch would share."""
        convert = torch.tensor if self.takes_tensors else np.array
        rows = [as_array(self.function(convert(x[row]))).ravel() for row in chunks(len(x), 1)]
        if any(row.size != rows[0].size or row.dtype.kind not in "biuf" for row in rows):
            raise GenboundsError("The model must give scores or a class number for each input.")
        if rows[0].size > 1:
            return np.stack(rows)
        labels = np.concatenate(rows).astype(float)
        if not (labels.size and np.all((labels >= 0) & (labels == labels.round()))):
            raise GenboundsError(
                "With one number for each input, the model must give a class number 0, 1, and so "
                "on. For a score, return score > threshold."
            )
        classes = max(self.classes, labels.max() + 1) if any_class else self.classes
        return np.asarray(labels[:, None] == np.arange(classes), float)

    def scored(self, x: Array, seed: int) -> tuple[Array, bool]:
        """Its logits, and whether it draws noise."""
        score = partial(self.logits, any_class=False)
        try:
            check_one_input(score, x, in_batches=False)
        except NotCovered as reason:
            raise NotCovered(f"No theorem covers the model: {reason}.") from reason
        return scored_alone(score, x, seed), draws_numbers(lambda: score(x[:PROBE_ROWS]))


@dataclass(frozen=True)
class _HeldOut:
    model: Network | _Function
    scored: Examples
    claim: Mapping[str, Any]

    def logits(self, x: Array) -> Array:
        return (
            self.model.predictor()(x) if isinstance(self.model, Network) else self.model.logits(x)
        )

    def draw(self) -> Any:
        return (
            self.model.module().eval() if isinstance(self.model, Network) else self.model.function
        )

    def entries(self) -> Entries:
        if isinstance(self.model, Network):
            return hold_out_entries(self.model.weights, blueprint_of(self.model))
        return hold_out_entries({}, None)


def _rounds_to_ties(network: Network, x: Array) -> bool:
    """Whether a last sigmoid or the like gives the same output to classes whose logits differ."""
    module = network.module().eval()
    logits, squash = call(module, as_input(module, x[:PROBE_ROWS]))
    if not squash or logits.shape[1] == 1:
        return False
    before, after = (predict(module, x, see_through).argmax(1) for see_through in (True, False))
    return not np.array_equal(before, after)


@isolated()
def hold_out_bound(
    model: Any,
    x: Any,
    y: Any = None,
    delta: float = 0.035,
    *,
    candidates: int = 1,
    train_data: Any = None,
    repeats: Repeats | None = None,
    seed: int = 0,
) -> Certificate:
    """Bound the error of a fixed classifier by its errors on examples that it never saw.

    ``x`` and ``y`` must be independent draws that played no part in training or choosing it.

    Args:
        model: A module that gives logits, an object with ``predict``, or a function. The last two
            get batches of one input, and give a row of scores or a class number.
        x: The held-out inputs, or a Dataset or DataLoader.
        y: Their class numbers 0, 1, and so on, unless ``x`` has them.
        delta: The failure probability.
        candidates: To quote the best of several models, give their number to each call.
        train_data: The inputs that the model was trained on, which must not be those in ``x``.
        repeats: What equal inputs are: ``draws``, which count as they are, or ``copies``, of which
            one is kept. By default they count as errors, which is safe for both.
        seed: Of any noise that the model draws from a global generator.

    Returns:
        Clopper and Pearson's bound, about ``model`` itself.

    Raises:
        NotCovered: If an answer depends on other inputs than its own, or the model has seen ``x``.
        GenboundsError: If an argument is wrong, or the arguments do not belong together.
    """
    if not (0 < delta < 1 and candidates >= 1):
        raise GenboundsError(
            "delta must lie strictly between 0 and 1, and candidates be at least 1."
        )
    data = given(x, y, None, repeats, seen=Seen(train_data, "train_data", "model"))
    test, repeated = data.scored, data.checked.repeated
    held: Network | _Function
    if isinstance(model, nn.Module):
        held = import_network(model, test.shape)
        classes, noisy = count_classes(held.predictor(), test), check_network(held, test.x)
        if not noisy and _rounds_to_ties(held, test.x):
            held = _Function(partial(predict, held.module(), see_through=False), True, classes)
    else:
        if not callable(function := getattr(model, "predict", model)):
            raise GenboundsError("The model must be a module or a function, or have predict.")
        takes_tensors = isinstance(
            x, torch.Tensor | torch.utils.data.Dataset | torch.utils.data.DataLoader
        )
        held = _Function(function, takes_tensors, max(2, int(test.y.max()) + 1))
        classes = count_classes(held.logits, test)
    if isinstance(held, Network):
        logits = logits_of(held, test.x, alone=True, seed=seed)
    else:
        logits, noisy = held.scored(test.x, seed)
    claim = HoldOutClaim(delta, candidates, classes, noisy)
    terms = data.terms(predictor_row(logits, test.y, claim, repeated))
    certified = _HeldOut(held, test, asdict(claim) | data.declared)
    return Certificate(
        terms["certificate"], terms["confidence"], terms, _certified=certified, _repeated=repeated
    )
