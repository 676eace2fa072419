"""A certificate that stands alone. It holds in one file what a study keeps in several."""

from collections.abc import Mapping
from typing import Any

from genbounds.core.arrays import Examples, Row
from genbounds.core.errors import GenboundsError
from genbounds.store.graph import WithGraph

STAGE = "certificate"
WORDS = ("prior", "risk", "subject", "premises", "note")
"""No arithmetic gives these cells, so the settings hold them too, for an audit to compare."""


class CertificateFile(WithGraph):
    """It has the entries of a method's four steps, and the scored examples ``x`` and ``y``."""

    def _check_key(self, attributes: Mapping[str, Any]) -> None:
        """Any name will do, as no key addresses this file."""
        if attributes.get("stage") != STAGE:
            raise GenboundsError(f"{self.path} is no saved certificate, nor in a results folder.")

    def row(self) -> Row:
        # Earlier releases stored it under a name of its own.
        (row,) = [self.json("row")] if "row" in self else self.json("rows")["certificates"]
        return dict(row)

    def scored(self) -> Examples:
        return Examples(self.array("x"), self.array("y"))
