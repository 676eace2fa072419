"""A deterministic predictor that was found by picks or by a short code, with its counts."""

import json
from dataclasses import asdict
from typing import Any

from genbounds.certificates.deterministic import Counts
from genbounds.core.arrays import Array
from genbounds.store.blueprint import WithBlueprint, blueprint_entries
from genbounds.store.certificate import Blueprint
from genbounds.store.origin import Origin


class PredictorFile(WithBlueprint):
    """The attribute ``counts``, the weights ``final`` and the ``test_decisions``. With picks, also
    ``picks``, ``curve`` and the attributes ``round`` and ``arithmetic``; with a code, the bytes
    ``code`` and the attribute ``names``."""

    def save(
        self,
        counts: Counts,
        blueprint: Blueprint,
        arrays: dict[str, Any],
        attributes: dict[str, Any],
        origin: Origin,
    ) -> None:
        program, layers = blueprint_entries(blueprint)
        self.write(arrays | program, attributes | layers | {"counts": asdict(counts)}, origin)

    def counts(self) -> Counts:
        return Counts(**json.loads(self.attribute("counts")))

    def test_decisions(self) -> Array:
        return self.array("test_decisions")
