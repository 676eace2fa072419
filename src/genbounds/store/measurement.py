"""The margins and norms of a run."""

from dataclasses import asdict

import msgspec

from genbounds.measures.measurement import Measurement
from genbounds.measures.norms import Norms
from genbounds.store.hdf5 import Stored, json_array
from genbounds.store.origin import Origin
from genbounds.store.rows import RowsByTable


class MeasurementFile(Stored):
    """``margins/train``, ``margins/test`` and ``norms``, beside ``rows`` as in a ``RowsFile``."""

    def save(self, measurement: Measurement | None, rows: RowsByTable, origin: Origin) -> None:
        arrays: dict[str, object] = {"rows": json_array(rows)}
        if measurement is not None:
            arrays["margins"] = {"train": measurement.margins, "test": measurement.test_margins}
            arrays["norms"] = json_array(asdict(measurement.norms))
        self.write(arrays, {"diverged": measurement is None}, origin)

    def load(self) -> Measurement | None:
        """Return None if the run diverged."""
        if self.attribute("diverged"):
            return None
        stored = self.json("norms")
        if "levels" not in stored and not stored["uncovered"]:  # Older files know only ReLU chains.
            stored["levels"] = {"matrices": stored["matrices"], "lipschitz": 1}
            stored["bias_free"] = {
                "matrices": stored["affine"] or stored["matrices"],
                "lipschitz": 1,
            }
        norms = msgspec.convert(stored, Norms)
        return Measurement(norms, self.array("margins/train"), self.array("margins/test"))
