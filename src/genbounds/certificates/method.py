"""A kind of certificate. A Python call and the workflow run the same four steps of it."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from genbounds.certificates.premises import Checked, check_premises
from genbounds.certificates.row import About, Bound
from genbounds.core.arrays import NO_EXAMPLES, Array, Examples, Row, Weights
from genbounds.core.errors import NotCovered
from genbounds.core.runtime import Runtime
from genbounds.core.settings import Count, OpenShare, Settings
from genbounds.networks.facts import ModelFacts
from genbounds.networks.network import Architecture
from genbounds.store.graph import WithGraph
from genbounds.store.hdf5 import Entries, Stored
from genbounds.task.risks import ERROR, Risk
from genbounds.task.task import Task
from genbounds.task.ties import decisions
from genbounds.task.units import Units, mean_of_known

ARRAYS = ("losses", "test_decisions", "test_outputs")


class Refused(NotCovered):
    """A method cannot be applied. ``key`` names the setting to change, if one is at fault."""

    def __init__(self, message: str, key: str = "") -> None:
        super().__init__(message)
        self.key = key


class Result:
    """The result of a step is stored under the same names in the cache and in a saved file."""

    def entries(self) -> Entries:
        return Entries()


class Fit(Result):
    """A fit is the predictor that a certificate is about. Torch's generator drives any noise."""

    def outputs(self, x: Array) -> Array:
        raise NotImplementedError

    def blocks_alone(self, x: Array, seed: int) -> Iterable[tuple[Array, Array]]:
        """Give blocks of rows with their outputs, each of which depends on its own input alone."""
        return [(np.arange(len(x)), self.outputs(x))]

    def outputs_alone(self, x: Array, seed: int) -> Array:
        rows, outputs = map(np.concatenate, zip(*self.blocks_alone(x, seed), strict=True))
        return np.asarray(outputs[np.argsort(rows)])

    def certified_outputs(self, x: Array) -> Array:
        """Return the outputs whose errors were counted. They may have more ties than the others."""
        return self.outputs(x)

    def predictions(self, x: Array, risk: Risk) -> Array:
        return risk.predictions(self.outputs(x))

    def is_unchanged(self) -> bool:
        """Tell whether this is still the certified predictor, which a user may be able to reach."""
        return True

    def draw(self) -> Any:
        """Return one network, or the model itself if it is deterministic."""
        raise NotImplementedError


@dataclass(frozen=True)
class Counts(Result):
    """The score of a deterministic predictor that was found by a search."""

    n: int
    errors: int | None
    """These are on the examples that were not picked. It is None where there are ``losses``."""
    test_error: float | None = None
    picks: int | None = None
    round_nats: float = 0.0
    bits: int | None = None
    by_stratum: Sequence[Sequence[int]] = ()
    """These are the picks and the errors of each stratum, where one count does not say all."""
    test_means: Sequence[float | None] = ()
    """There, these are the test errors of the strata."""
    losses: Array | None = None
    """There, these are the losses of the rows, as shares of the range."""
    test_decisions: Array | None = None
    """These, or else the outputs, let the predictor serve as a surrogate without being run."""
    test_outputs: Array | None = None
    subsample: Sequence[Any] = ()
    """If only drawn rows were scored, these are the fields of their ``Subsample``."""
    log_ratio: float | None = None
    """For a network that was drawn from a posterior, this is ln dQ/dP at its weights."""

    @classmethod
    def of(cls, fit: Fit, risk: Risk, scored: Examples) -> Self:
        """Score every row. A lead that rounding could undo counts as an error."""
        losses, units = risk.sure_losses(fit.outputs(scored.x), scored.y), Units.of(risk, scored)
        if units.is_plain:
            return cls(len(losses), int(losses.sum()))
        return cls(units.n, None, losses=losses)

    def tested(self, fit: Fit, task: Task) -> Self:
        """Add how the predictor does on the test set, if there is one."""
        if not len(task.test.y):
            return self
        outputs, units = fit.certified_outputs(task.test.x), Units.of(task.risk, task.test)
        means = units.means(task.risk.sure_losses(outputs, task.test.y))
        found = replace(self, test_error=mean_of_known(means))
        if units.is_plain and task.risk == ERROR:
            return replace(found, test_decisions=decisions(outputs))
        can_serve = task.risk.answers != "tokens"
        return replace(found, test_means=means, test_outputs=outputs if can_serve else None)

    def entries(self) -> Entries:
        left_out = [*ARRAYS, *(["log_ratio"] if self.log_ratio is None else [])]
        counts = {name: value for name, value in vars(self).items() if name not in left_out}
        arrays = {name: array for name in ARRAYS if (array := getattr(self, name)) is not None}
        return Entries(arrays, {"counts": {k: v for k, v in counts.items() if v != ()}})

    @classmethod
    def read(cls, file: Stored) -> Self:
        arrays = {name: file.array_if_any(name) for name in ARRAYS}
        return cls(**json.loads(file.attribute("counts")) | arrays)


class Method(Settings):
    """A method's fields are its keys in a config and the keywords of its Python call.

    Planning reads them, so a method imports torch only inside its steps.
    """

    key: ClassVar[str]
    """This is its name under ``analyses``, and that of its folder and of its auditor."""
    about: ClassVar[Sequence[About]]
    """It gives these kinds of row. The first is its main one."""
    scores_test_set: ClassVar[bool] = False
    """Otherwise it scores the training examples."""
    is_hold_out: ClassVar[bool] = False
    """If so, it scores a fixed predictor against labels that it never saw."""
    for_new_rows: ClassVar[bool] = False
    """If so, with groups it can bound the risk on a new row, and not only on a new group."""
    takes_tokens: ClassVar[bool] = False
    """If so, it covers language models."""
    streams: ClassVar[bool] = False
    """If so, it takes inputs that are too many for memory."""
    columns: ClassVar[Sequence[str]] = ()
    """It adds these to the table."""
    stored_as: ClassVar[Mapping[str, str]] = {}
    """Some fields have another name in users' stored keys, which must not change."""

    delta: OpenShare = 0.035
    """The probability δ that the bound fails. Its confidence is 1 − δ."""

    def require(self, facts: ModelFacts | None, n: int, risk: Risk, is_grouped: bool) -> None:
        """Refuse what the theorem does not cover, from what is known before any training.

        ``facts`` is None where the method does not use the model, and ``n`` units are scored.
        """
        if not self.about[0].for_any_risk and (risk != ERROR or is_grouped):
            raise Refused("its theorem is about the error on independent rows. Remove it.")
        if risk.answers == "tokens" and not self.takes_tokens:
            raise Refused("a language model is certified by hold_out, code_length or pac_bayes.")
        if risk.answers == "tokens" and facts and facts.is_random:
            raise Refused("the model draws noise, which a text's tokens would share. Turn it off.")
        if risk.needs_hold_out and (is_grouped or not self.is_hold_out):
            raise Refused(f"only a hold-out set of independent rows certifies {risk}.")
        if risk.group_cap and not is_grouped:
            raise Refused("the risk has a group_cap, and there are no groups. Give them.")
        if risk.group_cap and not self.for_new_rows:
            message = "its theorem is about a new group. For a new row use hold_out or code_length"
            raise Refused(f"{message}, or else remove group_cap.")
        if facts and facts.uncertifiable:
            raise Refused(f"no theorem covers the model: {facts.uncertifiable}.")
        if facts and (reason := unsuited(facts.output_activation, facts.outputs, risk)):
            raise Refused(reason)

    def check(self, task: Task) -> Checked:
        """Look for evidence against the premises."""
        return check_premises(task, self.scored(task))

    def fit(self, task: Task, runtime: Runtime) -> Fit:
        """Find the predictor. It never sees the test set, and it does not depend on δ."""
        raise NotImplementedError

    def score(self, fit: Any, task: Task, runtime: Runtime) -> Result:
        """Count or estimate the predictor's errors."""
        raise NotImplementedError

    def bound(self, fit: Any, score: Any, units: Units) -> list[Bound]:
        """Apply the theorem in float64. The repeated rows count at the worst loss."""
        raise NotImplementedError

    def visible_to_fit(self, task: Task) -> Task:
        return replace(task, test=NO_EXAMPLES)

    def scored(self, task: Task) -> Examples:
        return task.test if self.scores_test_set else task.unseen

    def further_rows(self, fit: Any, rows: Sequence[Row], units: Units) -> dict[str, list[Row]]:
        """Return what a study shows beside the certificates, by the name of its table."""
        return {}

    # Storage

    def read_fit(self, file: WithGraph, architecture: Architecture | None) -> Fit:
        """Read what later steps need of a fit that an earlier job stored."""
        return Fit()

    def read_score(self, file: Stored) -> Result:
        return Counts.read(file)

    def weights_for_audit(self, task: Task) -> dict[str, Weights | Entries]:
        """Return what a study keeps in other files, and a saved certificate has to hold itself."""
        return {}

    def fit_settings(self, seed: int) -> dict[str, Any]:
        """Return the settings that determine the fit, in the form that is hashed and stored."""
        return {}

    def claim(self) -> dict[str, Any]:
        """Return the settings of the theorem, all of which are fixed before the data is seen."""
        return self.stored("delta", "candidates")

    def stored(self, *names: str) -> dict[str, Any]:
        return {self.stored_as.get(name, name): getattr(self, name) for name in names}

    @classmethod
    def restored(cls, *stored: Mapping[str, Any]) -> Self:
        """Undo ``stored``. A job then has defaults for the settings that are not in its key."""
        known = {name: value for settings in stored for name, value in settings.items()}
        names = {name: cls.stored_as.get(name, name) for name in cls.model_fields}
        return cls.model_construct(**{k: known[name] for k, name in names.items() if name in known})


class Rigorous(Method):
    """A method whose rows are certificates, so that the choice among them can be paid for."""

    candidates: Count = 1
    """If you keep the best of several tries, give their number K. Each bound then uses δ/K, so that
    the best one still holds. The choice among the rows of one study needs no count, as `best.csv`
    allows for it."""

    @property
    def candidate_nats(self) -> float:
        return math.log(self.candidates)

    @property
    def nats(self) -> float:
        """This is ln(1/δ) for the share of δ that one candidate gets."""
        return self.candidate_nats - math.log(self.delta)


def unsuited(activation: str, outputs: int, risk: Risk) -> str:
    """Say why the risk of a module's logits is not that of its outputs, if that is so."""
    of_logits = ("sigmoid", "special_expit") if outputs == 1 else ("softmax", "log_softmax")
    if not activation or risk.is_ranking or (risk.takes_probabilities and activation in of_logits):
        return ""
    return f"the model ends in {activation}, and {risk} would miss that. Let it give logits."


def require_deterministic(facts: ModelFacts | None) -> None:
    if facts and not facts.parameters:
        raise Refused("the model has infinitely many units, and no weights. Remove it.")
    if facts and facts.is_random:
        message = "the model draws noise when scoring, and this is for a deterministic one."
        raise Refused(f"{message} Use pac_bayes or hold_out.")
