"""What one job adds to a study's tables, without the leading columns that name its run."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict

from genbounds.certificates.premises import Checked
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


class CheckedFile(Stored):
    """``checked``, as JSON: what the checks of a run's premises found."""

    def save(self, checked: Checked, origin: Origin) -> None:
        self.write({"checked": json_array(asdict(checked))}, {}, origin)

    def load(self) -> Checked:
        return Checked(**self.json("checked"))
