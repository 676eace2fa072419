"""The estimated bounds for a private prior, in one call."""

import math
from dataclasses import replace
from typing import Any

import pandas as pd
import torch
from torch import nn

from genbounds.api.examples import as_examples
from genbounds.api.isolation import isolated
from genbounds.api.procedure import run, takes
from genbounds.api.tasks import task_of, with_checkpoint
from genbounds.core.errors import GenboundsError, NotCovered
from genbounds.methods.private_pac_bayes.bounds import privacy_level
from genbounds.methods.private_pac_bayes.method import PrivatePacBayes, PrivateTraining
from genbounds.optim import EntropySGLD


@takes(PrivatePacBayes)
@isolated()
def private_pac_bayes(
    model: nn.Module,
    optimizer: EntropySGLD,
    x: Any,
    y: Any = None,
    *,
    trained_loss_bound: float,
    test: Any,
    passes: int = 0,
    batch_size: int = 128,
    seed: int = 0,
    device: str = "auto",
    **settings: Any,
) -> pd.DataFrame:
    """Estimate both bounds for the Gibbs posterior around weights that Entropy-SGLD gave.

    They are no certificates, as they assume that two Markov chains have converged.

    Args:
        model: The module that was trained, for a number of steps that was fixed beforehand.
        optimizer: The optimiser that trained it, whose tau, beta and gamma give the privacy level.
        x: The training inputs in the shape that the model takes, or a Dataset or DataLoader.
        trained_loss_bound: The loss of training lay between 0 and this.
        test: A pair (x, y), a Dataset or a DataLoader, for the column ``test_error``.
        passes: The number of passes that training made, for the column of that name.
        batch_size: The batch size of the chain.
        seed: The seed of the chain.

    Returns:
        A row for each form of the bound, with the columns of ``certificates.csv``.

    Raises:
        NotCovered: If the weights are not private.
        GenboundsError: If an argument is wrong, or the arguments do not belong together.
    """
    if not isinstance(optimizer, EntropySGLD) or len(optimizer.param_groups) != 1:
        raise NotCovered("Only EntropySGLD, with one group of parameters, gives private weights.")
    for name, parameter in model.named_parameters():
        centre = optimizer.state.get(parameter, {}).get("centre")
        if parameter.requires_grad and (centre is None or not torch.equal(centre, parameter)):
            raise NotCovered(
                f"{name} is not where an outer step of this optimiser left it, so it is not "
                "private. Give the optimiser that trained the model, and end on a whole outer step."
            )
    tau, beta, gamma = (optimizer.param_groups[0][name] for name in ("tau", "beta", "gamma"))
    of_training = {"tau": tau, "loss_bound": trained_loss_bound}
    PrivatePacBayes.from_keywords(**of_training)
    method = PrivatePacBayes.from_keywords(
        **of_training | {k: v for k, v in settings.items() if v is not None}
    )
    train = as_examples(x, y)
    if batch_size < 1:
        raise GenboundsError("batch_size must be at least 1.")
    task, _ = with_checkpoint(task_of(train, test, seed=seed), model, None)
    m = len(train.y)
    training = PrivateTraining(
        deviation=1 / math.sqrt(tau * gamma),
        batch_size=batch_size,
        passes=passes,
        drop_activation=True,
        epsilon=privacy_level(beta, trained_loss_bound, tau, m),
        m=m,
    )
    try:
        return pd.DataFrame(run(method, replace(task, auxiliary=training), device).rows)
    finally:
        torch.set_flush_denormal(False)  # The chain turns this on, and torch starts with it off.
