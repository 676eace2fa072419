"""What the certifying calls return: a bound, with the predictor that it is about."""

import math
import os
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
import torch

from genbounds.api.examples import as_inputs, has_rows
from genbounds.api.isolation import isolated
from genbounds.certificates.method import Fit, Method, Result
from genbounds.certificates.premises import Checked
from genbounds.certificates.row import COLUMNS
from genbounds.core.arrays import Array, Row, as_numbers
from genbounds.core.errors import GenboundsError
from genbounds.core.torch_state import seed_torch
from genbounds.store.certificate import STAGE, WORDS, CertificateFile
from genbounds.store.hdf5 import Entries, json_array
from genbounds.store.origin import Origin, versions
from genbounds.task.task import Task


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
        inputs, like = as_inputs(x), self.method.scored(self.task).x[:1]
        is_alike = has_rows(inputs) and inputs.dtype.names == like.dtype.names
        if not is_alike or as_numbers(inputs[:1]).size != as_numbers(like).size:
            shapes = (k.dtype if k.dtype.names else k.shape for k in (inputs, like[0]))
            raise GenboundsError("x has the shape {}, and one input has {}.".format(*shapes))
        return inputs.reshape(-1, *like.shape[1:])

    def entries(self, row: Row) -> Entries:
        """Join what the workflow's jobs would store for this row, and add the examples."""
        method, task = self.method, self.task
        x, y = scored = method.scored(task)
        settings = method.fit_settings(task.seed) | method.claim()
        settings |= {"risk": task.risk.model_dump(), "is_random": task.is_random}
        settings |= {"repeats": task.provenance.repeats, "tested": len(task.test.y)}
        settings["words"] = {column: row[column] for column in WORDS}
        arrays = {"rows": json_array({"certificates": [row]}), **method.weights_for_audit(task)}
        arrays |= {"x": scored.flat if x.dtype.names else x, "y": y}
        steps = self.checked.entries() | self.fit.entries() | self.score.entries()
        return steps | Entries(arrays, {"settings": settings})


@dataclass(frozen=True)
class Certificate:
    """With probability ``confidence``, its predictor errs on at most the share ``value`` of new
    examples. For ``certify``, that predictor draws its weights from ``posterior``.

    Attributes:
        value: The upper bound on the error.
        confidence: 1 − delta − delta_mc.
        terms: The bound taken apart, under the names of the columns of ``certificates.csv``.
        posterior: Its ``mean`` and ``variance`` hold arrays under their ``state_dict`` names.
            None for a deterministic predictor.
        prior: The same, with one variance for each array.
    """

    value: float
    confidence: float
    terms: dict[str, Any]
    posterior: Any = None
    prior: Any = None
    _outcome: Outcome | None = field(default=None, compare=False)

    @classmethod
    def of(cls, outcome: Outcome) -> Self:
        terms = {**dict.fromkeys(COLUMNS), **outcome.rows[0]}
        posterior, prior = (getattr(outcome.fit, name, None) for name in ("posterior", "prior"))
        return cls(terms["certificate"], terms["confidence"], terms, posterior, prior, outcome)

    def __repr__(self) -> str:
        shown, risk = math.ceil(self.value * 1e4) / 1e4, self.terms.get("risk", "error")
        vacuous = " (vacuous)" if self.terms["vacuous"] else ""
        whose = "model's" if self.posterior is None else "stochastic network's"
        count = self.terms.get("repeated")
        repeated = f"; {count:,} repeats count as errors" if count else ""
        return f"<{whose} {risk} ≤ {shown:.4f}{vacuous} at confidence {self.confidence}{repeated}>"

    def predict(self, x: Any, *, seed: int | None = None) -> Any:
        """Return the classes that the certified predictor gives.

        Args:
            x: Inputs, as a tensor, an array, a Dataset or a DataLoader.
            seed: The seed of the weights' draws. By default each call draws afresh.

        Returns:
            A class number for each input: a tensor if ``x`` is one, or else an array.
        """
        with isolated(), torch.no_grad():
            inputs = outcome_of(self).like_scored(x)
            seed_torch(secrets.randbits(62) if seed is None else seed)
            logits = outcome_of(self).fit.outputs(inputs)
        classes = (logits[:, 0] > 0).astype(np.int64) if logits.shape[1] == 1 else logits.argmax(1)
        return torch.as_tensor(classes, device=x.device) if torch.is_tensor(x) else classes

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

        Args:
            path: The path of an HDF5 file, which is replaced if it exists.
        """
        with isolated():
            entries = outcome_of(self).entries(self.terms)
        origin = Origin(stage=STAGE, versions=versions())
        CertificateFile(os.fspath(path)).write(entries.arrays, entries.attributes, origin)


def outcome_of(certificate: Certificate) -> Outcome:
    if certificate._outcome is None:
        raise GenboundsError("This certificate was made by hand, and holds no predictor.")
    return certificate._outcome
