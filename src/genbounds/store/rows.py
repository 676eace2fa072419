"""What one job adds to a study's tables, without the leading columns that name its run."""

from collections.abc import Mapping, Sequence

from genbounds.core.arrays import Row
from genbounds.store.hdf5 import Stored, json_array
from genbounds.store.origin import Origin

RowsByTable = Mapping[str, Sequence[Row]]


class RowsFile(Stored):
    """The array ``rows`` holds them as JSON, by the name of their table."""

    def save(self, rows: RowsByTable, origin: Origin) -> None:
        self.write({"rows": json_array(rows)}, {}, origin)

    def load(self) -> RowsByTable:
        return dict(self.json("rows"))
