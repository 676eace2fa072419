"""The evidence for a hold-out bound, and a certificate that Python saved with all its evidence."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from genbounds.certificates.pac_bayes.posterior import Estimate, Posterior
from genbounds.core.arrays import Examples, Row, Weights
from genbounds.core.errors import GenboundsError
from genbounds.core.program import Program
from genbounds.networks.layers import Layer
from genbounds.store.blueprint import Entries, WithBlueprint, blueprint_entries
from genbounds.store.hdf5 import json_array
from genbounds.store.origin import Origin, versions
from genbounds.store.posterior import PosteriorFile, posterior_entries
from genbounds.store.rows import RowsByTable

Blueprint = Sequence[Layer] | Program | None
STAGE = "certificate"
WORDS = ("prior", "subject", "premises", "note")
"""No arithmetic gives these cells, so the settings hold them too, for an audit to compare."""


class HoldOutFile(WithBlueprint):
    """``rows`` as in a ``RowsFile``, beside what the network computes."""

    def save(self, rows: RowsByTable, blueprint: Blueprint, origin: Origin) -> None:
        arrays, attributes = blueprint_entries(blueprint)
        self.write(arrays | {"rows": json_array(rows)}, attributes, origin)


def pac_bayes_entries(posterior: Posterior, estimate: Estimate) -> Entries:
    arrays, attributes = posterior_entries(posterior)
    return arrays, attributes | {"estimate": asdict(estimate)}


def hold_out_entries(weights: Weights, blueprint: Blueprint) -> Entries:
    arrays, attributes = blueprint_entries(blueprint)
    return arrays | {"final": weights}, attributes


class CertificateFile(PosteriorFile):
    """``row``, the scored ``x`` and ``y`` with the positions of the ``repeated`` ones, and either a
    posterior with its ``estimate`` or the weights ``final``. It stands alone, and may be renamed.
    """

    def save_with(
        self,
        row: Row,
        claim: Mapping[str, Any],
        scored: Examples,
        repeated: Sequence[int],
        entries: Entries,
    ) -> None:
        arrays, attributes = entries
        arrays = arrays | {"row": json_array(row), "x": scored.x, "y": scored.y}
        arrays["repeated"] = np.array(repeated, np.int64)
        settings = {**claim, "words": {column: row[column] for column in WORDS}}
        self.write(arrays, attributes, Origin(stage=STAGE, settings=settings, versions=versions()))

    def _check_key(self, attributes: Mapping[str, Any]) -> None:
        if attributes.get("stage") != STAGE:
            raise GenboundsError(f"{self.path} is no saved certificate, nor in a results folder.")

    def scored(self) -> Examples:
        return Examples(self.array("x"), self.array("y"))
