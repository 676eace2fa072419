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

    def rows(self) -> list[Row]:
        """The first is the certificate, and any others are about its classes."""
        # Earlier releases stored the one row under a name of its own.
        rows = [self.json("row")] if "row" in self else self.json("rows")["certificates"]
        return list(map(dict, rows))

    def row(self) -> Row:
        return self.rows()[0]

    def scored(self) -> Examples:
        return Examples(self.array("x"), self.array("y"), self.array_if_any("groups"))
