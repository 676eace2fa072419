"""What the certifying calls return: a bound, with the predictor that it is about."""

import math
import os
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, Self

import torch

from genbounds.api.isolation import isolated
from genbounds.api.outcome import Outcome
from genbounds.certificates.row import COLUMNS
from genbounds.core.arrays import Array, Row
from genbounds.core.errors import GenboundsError
from genbounds.core.torch_state import seed_torch
from genbounds.networks.inputs import as_given
from genbounds.store.certificate import CertificateFile
from genbounds.store.hdf5 import Entries, json_array

WHOSE = {"stochastic": "stochastic network's", "prior mean": "prior mean's"}
LANGUAGE = {
    "document": "bits per token on a new document",
    "token": "bits per token after the scored contexts (not on new documents)",
}


def columns_of(x: Any) -> list[str]:
    return list(map(str, x.columns)) if hasattr(x, "iloc") and x.ndim == 2 else []


class Source(Protocol):
    """A certificate's predictor comes from a call's outcome, or from a saved file."""

    def prepared(self, x: Any) -> Array: ...

    def predictions(self, inputs: Array) -> Array: ...

    def draw(self) -> Any: ...

    def entries(self, row: Row) -> Entries: ...


@dataclass(frozen=True)
class Certificate:
    """With probability ``confidence``, the risk of its predictor is at most ``value``.

    Attributes:
        value: The upper bound on the risk, in the risk's own units.
        confidence: The probability that the bound holds, which is 1 − delta − delta_mc.
        terms: The bound taken apart, under the names of the columns of ``certificates.csv``.
        posterior: Its ``mean`` and ``variance`` hold arrays under their ``state_dict`` names.
            It is None unless the certificate is by PAC-Bayes.
        prior: The same, with one variance for each array.
        by_class: For a balanced error, the bound on each class's error. All hold at once.
        others: From ``tightest``, the rest of its list by name. All hold at once with this one.
        classes: From a study, the labels for which the predicted class numbers stand.
    """

    value: float
    confidence: float
    terms: dict[str, Any]
    posterior: Any = None
    prior: Any = None
    by_class: dict[str, float] = field(default_factory=dict)
    others: dict[str, "Certificate"] = field(default_factory=dict)
    classes: list[str] = field(default_factory=list)
    _columns: Sequence[str] = field(default=(), compare=False)
    _source: Source | None = field(default=None, compare=False)

    @classmethod
    def of(cls, outcome: Outcome, x: Any = None) -> Self:
        """If the inputs ``x`` were a DataFrame, later ones are read by the names of its columns."""
        terms = {**dict.fromkeys(COLUMNS), **outcome.rows[0]}
        posterior, prior = (getattr(outcome.fit, name, None) for name in ("posterior", "prior"))
        values = [row["certificate"] for row in outcome.rows if row.get("part_of")]
        by_class = dict(zip(getattr(outcome.task.risk, "labels", ()), values, strict=False))
        value, confidence = terms["certificate"], terms["confidence"]
        return cls(
            value,
            confidence,
            terms,
            posterior,
            prior,
            by_class,
            _columns=columns_of(x),
            _source=outcome,
        )

    def __repr__(self) -> str:
        shown, risk = math.ceil(self.value * 1e4) / 1e4, self.terms.get("risk", "error")
        vacuous = " (vacuous)" if self.terms["vacuous"] else ""
        whose = WHOSE.get(self.terms.get("predictor", ""), "model's")
        whose = "drawn network's" if self.terms.get("theorem") == "one_draw" else whose
        entry = self.terms.get("entry")
        whose = f"{entry}:" if entry else whose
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
            x: Inputs, as a tensor, an array, a Dataset or a DataLoader. A study's predictor takes
                them as the study's file had them: a table as a DataFrame, and texts as a list.
            seed: The seed of the weights' draws. By default each call draws afresh.

        Returns:
            For each input a class, or else what the risk is about: k classes, the probabilities or
            a clipped target, or the probability of each token after the first. It is a tensor if
            ``x`` is one, or else an array.
        """
        with isolated(), torch.no_grad():
            inputs = self._prepared(x)
            seed_torch(secrets.randbits(62) if seed is None else seed)
            found = self._held.predictions(inputs)
        is_tensor = torch.is_tensor(x) and found.dtype.kind in "biuf"
        return torch.as_tensor(found, device=x.device) if is_tensor else found

    def prepare(self, x: Any) -> Any:
        """Turn inputs into the tensor that the module from ``sample`` takes.

        For a study's predictor, this encodes a table's words and applies any front end.

        Args:
            x: Inputs, as ``predict`` takes them.
        """
        with isolated():
            return as_given(self._prepared(x), as_tensors=True)

    def sample(self, *, seed: int | None = None) -> Any:
        """Return the deterministic predictor, as a new module in evaluation mode.

        A stochastic predictor gives one draw, and its bound is about the mean error of such draws.

        Args:
            seed: The seed of that draw. By default each call draws afresh.
        """
        with isolated():
            seed_torch(secrets.randbits(62) if seed is None else seed)
            return self._held.draw()

    def save(self, path: str | os.PathLike[str], *, examples: bool = True) -> None:
        """Write the certificate and its predictor, for ``load`` and for ``genbounds verify PATH``.

        A pretrained model's frozen weights are stored by its name and their hashes.

        Args:
            path: The path of an HDF5 file, which is replaced if it exists.
            examples: With False, the file holds only a fingerprint of the scored examples, and
                ``verify`` needs them as ``--data``.
        """
        with isolated():
            named = Entries({"columns": json_array(self._columns)} if self._columns else {})
            CertificateFile(os.fspath(path)).save(self._held.entries(self.terms) | named, examples)

    def _prepared(self, x: Any) -> Array:
        if self._columns and (given := columns_of(x)) and given != [*self._columns]:
            if missing := [name for name in self._columns if given.count(name) != 1]:
                raise GenboundsError(
                    f"x needs one column {missing[0]!r}, as the certified data had."
                )
            x = x.iloc[:, list(map(given.index, self._columns))]
        return self._held.prepared(x)

    @property
    def _held(self) -> Source:
        if self._source is None:
            raise GenboundsError("This certificate was made by hand, and holds no predictor.")
        return self._source


def outcome_of(certificate: Certificate) -> Outcome | None:
    """A certificate that was loaded has none."""
    return certificate._source if isinstance(certificate._source, Outcome) else None
