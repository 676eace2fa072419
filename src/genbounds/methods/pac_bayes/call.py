"""A PAC-Bayes certificate for a torch model, in one call."""

from dataclasses import replace
from functools import partial
from typing import Any

from torch import nn

from genbounds.api.certificate import Certificate
from genbounds.api.examples import as_examples
from genbounds.api.isolation import isolated
from genbounds.api.procedure import certificate_of, takes
from genbounds.api.tasks import task_of, trained_on, with_checkpoint
from genbounds.core import lazy
from genbounds.core.errors import NotCovered
from genbounds.core.repeats import Repeats
from genbounds.methods.pac_bayes.method import PacBayes
from genbounds.networks.importing import InitialWeights, from_folder, with_initial_code
from genbounds.networks.network import Checkpoint
from genbounds.networks.provenance import check_moved, check_own_memory
from genbounds.task.risks import ERROR, Risk
from genbounds.task.task import Task


def _with_prior(
    task: Task, model: nn.Module, initial: InitialWeights, may_be_trained: bool
) -> Task:
    """Add the trained and the initial network.

    A model is refused if training may have left something outside its weights, as the KL would
    not pay for that.
    """
    task, undeclared = with_checkpoint(task, model, initial)
    assert task.network is not None
    assert task.initial is not None
    checkpoint = Checkpoint(task.network, task.initial.weights)
    if not may_be_trained:
        check_moved(checkpoint)
    check_own_memory(model, initial)
    if task.is_chain:
        return task
    if before := with_initial_code(checkpoint, initial, task.train.x):
        network = before.network
        return replace(task, network=network, initial=network.with_weights(before.initial))
    if undeclared:
        raise NotCovered(
            f"The model holds {undeclared}, which may have seen x, and initial does not show that "
            "it did not. Give as initial a copy.deepcopy of the whole module from before training, "
            "and keep whatever learns in a parameter or with register_buffer."
        )
    return task


@takes(PacBayes)
@isolated()
def certify(
    model: nn.Module,
    initial: InitialWeights,
    x: Any,
    y: Any = None,
    *,
    prior_data: Any = None,
    pretrained: bool = False,
    risk: Risk = ERROR,
    groups: Any = None,
    repeats: Repeats | None = None,
    test: Any = None,
    seed: int = 0,
    mc_seed: int | None = None,
    device: str = "auto",
    **settings: Any,
) -> Certificate:
    """Fit a posterior from ``model``, with a prior centred on ``initial``, and certify it.

    ``x`` and ``y`` must be independent draws, and neither ``initial`` nor any preprocessing of
    ``x`` may depend on them.

    Args:
        model: Any trained module that gives logits, or a real target. The posterior starts there,
            and covers the parameters with ``requires_grad``. The module is left as it is.
        initial: The model before it saw ``x``: a module, a ``state_dict``, or a path to either.
        x: The training inputs in the shape that the model takes, or a Dataset or DataLoader.
        prior_data: If ``initial`` was trained, its inputs, which must not be those in ``x``.
        pretrained: Says that ``initial`` was trained on other examples, which are not at hand.
        test: A pair (x, y), a Dataset or a DataLoader, for ``terms["test_error"]``.
        seed: The seed of the posterior's optimisation.
        mc_seed: The seed of the Monte Carlo draws. By default it follows from ``seed``.

    Returns:
        The certificate of the stochastic network or, with ``predictor="deterministic"``, of the one
        drawn network that ``sample()`` gives. Neither is about ``model`` itself.

    Raises:
        NotCovered: If no theorem here covers the model, or there is evidence against a premise.
        GenboundsError: If an argument is wrong, or the arguments do not belong together.
    """
    method = PacBayes.from_keywords(**settings)
    if initial is None:
        raise NotCovered(
            "A prior needs weights that have not seen x. Give the initial ones, or those of a "
            "newly made model; or bound the model itself with hold_out_bound."
        )
    train = as_examples(x, y, risk, groups, lazy.MAX_NUMBERS)
    task = task_of(
        train,
        test,
        training_sets=partial(trained_on, prior_data, "prior_data", "prior"),
        risk=risk,
        groups=groups,
        repeats=repeats,
        pretrained=pretrained,
        seed=seed,
        if_trained="give those examples as prior_data, or pass pretrained=True",
    )
    task = _with_prior(
        task, model, from_folder(initial, model), may_be_trained=prior_data is not None
    )
    return certificate_of(method, replace(task, auxiliary=mc_seed), x, device)
