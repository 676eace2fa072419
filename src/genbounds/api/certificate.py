"""What the certifying calls return: a bound, with the predictor that it is about."""

import math
import os
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
import torch

from genbounds.api.examples import as_inputs
from genbounds.api.isolation import isolated
from genbounds.certificates.pac_bayes.gaussian import Gaussian
from genbounds.core.arrays import Array, Examples
from genbounds.core.errors import GenboundsError
from genbounds.core.torch_state import seed_torch
from genbounds.store.blueprint import Entries
from genbounds.store.certificate import CertificateFile


class Certified(Protocol):
    """A predictor and the evidence for its certificate. Torch's generator drives any noise."""

    @property
    def scored(self) -> Examples: ...

    @property
    def claim(self) -> Mapping[str, Any]: ...

    def logits(self, x: Array) -> Array: ...

    def draw(self) -> Any: ...

    def entries(self) -> Entries: ...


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
    posterior: Gaussian | None = None
    prior: Gaussian | None = None
    _certified: Certified | None = field(default=None, compare=False)
    _repeated: Sequence[int] = field(default=(), compare=False)

    def __repr__(self) -> str:
        shown = math.ceil(self.value * 1e4) / 1e4
        vacuous = " (vacuous)" if self.terms["vacuous"] else ""
        whose = "model's" if self.posterior is None else "stochastic network's"
        repeated = f"; {len(self._repeated):,} repeats count as errors" if self._repeated else ""
        return f"<{whose} error ≤ {shown:.4f}{vacuous} at confidence {self.confidence}{repeated}>"

    def _predictor(self) -> Certified:
        if self._certified is None:
            raise GenboundsError("This certificate was made by hand, and holds no predictor.")
        return self._certified

    def predict(self, x: Any, *, seed: int | None = None) -> Any:
        """The classes that the certified predictor gives.

        Args:
            x: Inputs, as a tensor, an array, a Dataset or a DataLoader.
            seed: Of the weights' draws. By default each call draws afresh.

        Returns:
            A class number for each input: a tensor if ``x`` is one, or else an array.
        """
        with isolated(), torch.no_grad():
            inputs, shape = as_inputs(x), self._predictor().scored.shape
            if inputs.ndim < 2 or not len(inputs) or inputs[0].size != math.prod(shape):
                raise GenboundsError(f"x has the shape {inputs.shape}, and one input has {shape}.")
            seed_torch(secrets.randbits(62) if seed is None else seed)
            logits = self._predictor().logits(inputs.reshape(-1, *shape))
        classes = (logits[:, 0] > 0).astype(np.int64) if logits.shape[1] == 1 else logits.argmax(1)
        return torch.as_tensor(classes, device=x.device) if torch.is_tensor(x) else classes

    def sample(self, *, seed: int | None = None) -> Any:
        """One network from the posterior, as a new module in evaluation mode. The bound is about
        the mean error of such draws. For a deterministic predictor, it is that model.

        Args:
            seed: Of the draw. By default each call draws afresh.
        """
        with isolated():
            seed_torch(secrets.randbits(62) if seed is None else seed)
            return self._predictor().draw()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write all that ``genbounds verify PATH`` needs, the scored examples included.

        Args:
            path: Of an HDF5 file, which is replaced if it exists.
        """
        certified = self._predictor()
        with isolated():
            entries = certified.entries()
        file = CertificateFile(os.fspath(path))
        file.save_with(self.terms, certified.claim, certified.scored, self._repeated, entries)
