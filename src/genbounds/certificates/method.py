"""A kind of certificate. A Python call and the workflow run the same four steps of it."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar, Self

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
from genbounds.task.ties import decisions, handicapped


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

    def certified_outputs(self, x: Array) -> Array:
        """Return the outputs whose errors were counted. They may have more ties than the others."""
        return self.outputs(x)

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
    errors: int
    """These are on the examples that were not picked."""
    test_error: float | None = None
    picks: int | None = None
    round_nats: float = 0.0
    bits: int | None = None
    test_decisions: Array | None = None
    """These let the predictor serve as a surrogate without being run again."""

    def tested(self, fit: Fit, task: Task) -> Self:
        """Add how the predictor does on the test set, if there is one."""
        if not len(task.test.y):
            return self
        outputs = fit.certified_outputs(task.test.x)
        error = task.risk.mean(handicapped(outputs, task.test.y), task.test.y)
        return replace(self, test_error=error, test_decisions=decisions(outputs))

    def entries(self) -> Entries:
        counts = asdict(self)
        decided = counts.pop("test_decisions")
        return Entries({} if decided is None else {"test_decisions": decided}, {"counts": counts})

    @classmethod
    def read(cls, file: Stored) -> Self:
        counts = json.loads(file.attribute("counts"))
        return cls(**counts, test_decisions=file.array("test_decisions"))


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
    columns: ClassVar[Sequence[str]] = ()
    """It adds these to the table."""
    stored_as: ClassVar[Mapping[str, str]] = {}
    """Some fields have another name in users' stored keys, which must not change."""

    delta: OpenShare = 0.035
    """The failure probability."""

    def require(self, facts: ModelFacts | None, n: int, risk: Risk) -> None:
        """Refuse what the theorem does not cover, from what is known before any training.

        ``facts`` is None where the method does not use the model, and ``n`` examples are scored.
        """
        if risk != ERROR and not self.about[0].for_any_risk:
            raise Refused(f"its theorem is about the error, and the risk is {risk}. Remove it.")
        if facts and facts.uncertifiable:
            raise Refused(f"no theorem covers the model: {facts.uncertifiable}.")

    def check(self, task: Task) -> Checked:
        """Look for evidence against the premises."""
        return check_premises(task, self.scored(task))

    def fit(self, task: Task, runtime: Runtime) -> Fit:
        """Find the predictor. It never sees the test set, and it does not depend on δ."""
        raise NotImplementedError

    def score(self, fit: Any, task: Task, runtime: Runtime) -> Result:
        """Count or estimate the predictor's errors."""
        raise NotImplementedError

    def bound(self, fit: Any, score: Any, repeated: Sequence[int]) -> list[Bound]:
        """Apply the theorem in float64. The examples at ``repeated`` count as errors."""
        raise NotImplementedError

    def visible_to_fit(self, task: Task) -> Task:
        return replace(task, test=NO_EXAMPLES)

    def scored(self, task: Task) -> Examples:
        return task.test if self.scores_test_set else task.unseen

    def further_rows(self, fit: Any, rows: Sequence[Row]) -> dict[str, list[Row]]:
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
    """To quote the best of several certificates, give their number. Each then pays for that."""

    @property
    def candidate_nats(self) -> float:
        return math.log(self.candidates)

    @property
    def nats(self) -> float:
        """This is ln(1/δ) for the share of δ that one candidate gets."""
        return self.candidate_nats - math.log(self.delta)


def require_deterministic(facts: ModelFacts | None) -> None:
    if facts and not facts.parameters:
        raise Refused("the model has infinitely many units, and no weights. Remove it.")
    if facts and facts.is_random:
        message = "the model draws noise when scoring, and this is for a deterministic one."
        raise Refused(f"{message} Use pac_bayes or hold_out.")
