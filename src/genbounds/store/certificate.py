"""A certificate that stands alone. It holds in one file what a study keeps in several."""

import hashlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from genbounds.core.arrays import Array, Examples, Row
from genbounds.core.errors import GenboundsError
from genbounds.core.lazy import blocks
from genbounds.store.graph import WithGraph
from genbounds.store.hdf5 import Entries
from genbounds.store.origin import Origin, versions

STAGE = "certificate"
WORDS = ("prior", "risk", "subject", "premises", "note")
"""No arithmetic gives these cells, so the settings hold them too, for an audit to compare."""
OF_EXAMPLES = ("x", "y", "test_decisions", "test_outputs")
HOLDS_EXAMPLES = {
    "coefficients": "A kernel machine is made of examples. Take a network, as in `others`",
    "outputs": "This certificate is made of the predictions for each example. Certify the model",
    "surrogate": "This certificate holds its surrogate's examples. Save the surrogate's own",
}


def fingerprint(x: Array, y: Array) -> str:
    """Hash the values alone, so that the types in which a file holds them do not matter."""
    digest = hashlib.sha256(f"{len(y)} {x.size} {y.size}".encode())
    for array in (x, y):
        for block in blocks(array):
            digest.update(np.ascontiguousarray(block + 0.0, "<f8").data)
    return digest.hexdigest()


def without_examples(entries: Entries) -> Entries:
    """Refuse a predictor from which examples could be read all the same."""
    arrays, final = entries.arrays, entries.arrays.get("final", {})
    for name, reason in HOLDS_EXAMPLES.items():
        if name in arrays or (name in final and "bandwidth" in final):
            raise GenboundsError(f"The examples cannot be left out. {reason}, or keep them.")
    if np.ndim(arrays.get("losses", 0)) > 1:
        raise GenboundsError(
            "The examples cannot be left out. With the model, each token's loss gives the token "
            "away. Use code_length with a subsample or a stochastic network, or keep them."
        )
    kept = {name: array for name, array in arrays.items() if name not in OF_EXAMPLES}
    known = {"fingerprint": fingerprint(arrays["x"], arrays["y"])} if "x" in arrays else {}
    return Entries(kept, {**entries.attributes, **known})


class CertificateFile(WithGraph):
    """It has the entries of a method's four steps, and the scored examples ``x`` and ``y`` or else
    their ``fingerprint``."""

    def save(self, entries: Entries, examples: bool = True) -> None:
        entries = entries if examples else without_examples(entries)
        self.write(entries.arrays, entries.attributes, Origin(stage=STAGE, versions=versions()))

    def _check_key(self, attributes: Mapping[str, Any]) -> None:
        """Any name will do, as no key addresses this file."""
        if attributes.get("stage") != STAGE:
            raise GenboundsError(f"{self.path} is no saved certificate, nor in a results folder.")

    def rows(self) -> list[Row]:
        """The first is the certificate, and any others are about its classes."""
        # Earlier releases stored the one row under a name of its own.
        rows = [self.json("row")] if "row" in self else self.json("rows")["certificates"]
        first, *parts = map(dict, rows)
        # Loading and auditing must not be able to take different rows or predictors.
        if (
            not first["rigorous"]
            or first.get("part_of")
            or not all(k.get("part_of") for k in parts)
        ):
            raise GenboundsError(f"{self.path.name} does not hold exactly one certificate.")
        kinds = self.is_chain() + ("program" in self) + ("final/coefficients" in self)
        if kinds > 1 or ("picks" in self and "final/centres" in self):
            raise GenboundsError(f"{self.path.name} holds several predictors.")
        return [first, *parts]

    def row(self) -> Row:
        return self.rows()[0]

    def scored(self, most: int | None = None) -> Examples:
        return Examples(self.inputs_at("x", most), self.array("y"), self.array_if_any("groups"))
