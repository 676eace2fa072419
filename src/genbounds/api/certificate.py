"""What the certifying calls return: a bound, with the predictor that it is about."""

import math
import os
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import torch

from genbounds.api import padding
from genbounds.api.examples import as_inputs, has_rows
from genbounds.api.isolation import isolated
from genbounds.api.tokens import as_token_rows
from genbounds.certificates.method import Fit, Method, Result
from genbounds.certificates.premises import Checked
from genbounds.certificates.row import COLUMNS
from genbounds.core.arrays import Array, Row, as_numbers
from genbounds.core.errors import GenboundsError
from genbounds.core.hub import note_backbones
from genbounds.core.torch_state import seed_torch
from genbounds.store.certificate import STAGE, WORDS, CertificateFile
from genbounds.store.hdf5 import Entries, json_array
from genbounds.store.origin import Origin, versions
from genbounds.task.task import Task
from genbounds.task.units import Units

LANGUAGE = {
    "document": "bits per token on a new document",
    "token": "bits per token after the scored contexts (not on new documents)",
}


class Outcome(NamedTuple):
    """A method, its task, and the result of each of its steps."""

    method: Method
    task: Task
    checked: Checked
    fit: Fit
    score: Result
    rows: Sequence[Row]

    def like_scored(self, x: Any) -> Array:
        """Read further inputs, and give them the shape of the scored ones."""
        inputs, like = getattr(self.fit, "read", as_inputs)(x), self.method.scored(self.task).x[:1]
        are_tokens = self.task.risk.answers == "tokens"
        inputs = as_token_rows(inputs) if are_tokens else inputs
        inputs = padding.like(inputs, self.method.scored(self.task).x, are_tokens, may_cut=False)
        if padding.is_masked(inputs) and inputs.dtype.names == like.dtype.names:
            return inputs
        is_alike = has_rows(inputs) and inputs.dtype.names == like.dtype.names
        if not is_alike or as_numbers(inputs[:1]).size != as_numbers(like).size:
            shapes = (k.dtype if k.dtype.names else k.shape for k in (inputs, like[0]))
            raise GenboundsError("x has the shape {}, and one input has {}.".format(*shapes))
        return inputs.reshape(-1, *like.shape[1:])

    def entries(self, row: Row) -> Entries:
        """Join what the workflow's jobs would store for this row, and add the examples."""
        method, task = self.method, self.task
        x, y = scored = method.scored(task)
        is_tested = len(task.test.y) and not method.scores_test_set
        tested = round(Units.of(task.risk, task.test).fewest(), 6) if is_tested else 0
        settings = method.fit_settings(task.seed) | method.claim()
        settings |= {"risk": task.risk.stored(), "is_random": task.is_random}
        settings |= {"repeats": task.provenance.repeats, "tested": tested}
        parts = [other for other in self.rows if other.get("part_of")]
        settings["words"] = {column: row[column] for column in WORDS}
        arrays = {
            "rows": json_array({"certificates": [row, *parts]}),
            **method.weights_for_audit(task),
        }
        arrays |= {"x": scored.flat if x.dtype.names else x, "y": y}
        arrays |= {} if scored.groups is None else {"groups": scored.groups}
        steps = self.checked.entries() | self.fit.entries() | self.score.entries()
        return steps | Entries(arrays, {"settings": settings})


@dataclass(frozen=True)
class Certificate:
    """With probability ``confidence``, the risk of its predictor is at most ``value``.
    For ``certify``, that predictor draws its weights from ``posterior``.

    Attributes:
        value: The upper bound on the risk, in the risk's own units.
        confidence: 1 − delta − delta_mc.
        terms: The bound taken apart, under the names of the columns of ``certificates.csv``.
        posterior: Its ``mean`` and ``variance`` hold arrays under their ``state_dict`` names.
            None for a deterministic predictor.
        prior: The same, with one variance for each array.
        by_class: For a balanced error, the bound on each class's error. All hold at once.
    """

    value: float
    confidence: float
    terms: dict[str, Any]
    posterior: Any = None
    prior: Any = None
    by_class: dict[str, float] = field(default_factory=dict)
    _outcome: Outcome | None = field(default=None, compare=False)

    @classmethod
    def of(cls, outcome: Outcome) -> Self:
        terms = {**dict.fromkeys(COLUMNS), **outcome.rows[0]}
        posterior, prior = (getattr(outcome.fit, name, None) for name in ("posterior", "prior"))
        values = [row["certificate"] for row in outcome.rows if row.get("part_of")]
        by_class = dict(zip(getattr(outcome.task.risk, "labels", ()), values, strict=False))
        value, confidence = terms["certificate"], terms["confidence"]
        return cls(value, confidence, terms, posterior, prior, by_class, outcome)

    def __repr__(self) -> str:
        shown, risk = math.ceil(self.value * 1e4) / 1e4, self.terms.get("risk", "error")
        vacuous = " (vacuous)" if self.terms["vacuous"] else ""
        whose = "model's" if self.posterior is None else "stochastic network's"
        count = self.terms.get("repeated")
        repeated = f"; {count:,} repeats count at the worst loss" if count else ""
        unit = self.terms.get("unit", "example")
        risk = LANGUAGE.get(unit, risk if unit == "example" else f"{risk} on a new {unit}")
        if unit in LANGUAGE:
            repeated += f"; a unigram model gets {self.terms['baseline']:.4f}"
        return f"<{whose} {risk} ≤ {shown:.4f}{vacuous} at confidence {self.confidence}{repeated}>"

    def predict(self, x: Any, *, seed: int | None = None) -> Any:
        """Return what the certified predictor answers.

        Args:
            x: Inputs, as a tensor, an array, a Dataset or a DataLoader.
            seed: The seed of the weights' draws. By default each call draws afresh.

        Returns:
            For each input a class, or else what the risk is about: k classes, the probabilities or
            a clipped target, or the probability of each token after the first. It is a tensor if
            ``x`` is one, or else an array.
        """
        with isolated(), torch.no_grad():
            inputs = outcome_of(self).like_scored(x)
            seed_torch(secrets.randbits(62) if seed is None else seed)
            found = outcome_of(self).fit.predictions(inputs, outcome_of(self).task.risk)
        is_tensor = torch.is_tensor(x) and found.dtype.kind in "biuf"
        return torch.as_tensor(found, device=x.device) if is_tensor else found

    def sample(self, *, seed: int | None = None) -> Any:
        """Draw one network from the posterior, as a new module in evaluation mode.

        The bound is about the mean error of such draws. A deterministic predictor gives its model.

        Args:
            seed: The seed of the draw. By default each call draws afresh.
        """
        with isolated():
            seed_torch(secrets.randbits(62) if seed is None else seed)
            return outcome_of(self).fit.draw()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write all that ``genbounds verify PATH`` needs, the scored examples included.

        A pretrained model's frozen weights are stored by its name and their hashes.

        Args:
            path: The path of an HDF5 file, which is replaced if it exists.
        """
        with isolated():
            entries, task = outcome_of(self).entries(self.terms), outcome_of(self).task
            if network := task.network or task.initial:
                note_backbones(network.module())
        origin = Origin(stage=STAGE, versions=versions())
        CertificateFile(os.fspath(path)).write(entries.arrays, entries.attributes, origin)


def outcome_of(certificate: Certificate) -> Outcome:
    if certificate._outcome is None:
        raise GenboundsError("This certificate was made by hand, and holds no predictor.")
    return certificate._outcome
