"""What one job adds to a study's tables, without the leading columns that name its run."""

from collections.abc import Mapping, Sequence

from genbounds.core.arrays import Row
from genbounds.store.hdf5 import Stored, json_array
from genbounds.store.origin import Origin

RowsByTable = Mapping[str, Sequence[Row]]


class RowsFile(Stored):
    """``rows``, as JSON."""

    def save(self, rows: RowsByTable, origin: Origin) -> None:
        self.write({"rows": json_array(rows)}, {}, origin)

    def load(self) -> RowsByTable:
        return dict(self.json("rows"))


class CautionsFile(Stored):
    """``cautions``, as JSON: what the notes of a run's certificates must say."""

    def save(self, cautions: Sequence[str], origin: Origin) -> None:
        self.write({"cautions": json_array(cautions)}, {}, origin)

    def load(self) -> list[str]:
        return list(self.json("cautions"))
