"""The last step of each stage that gives certificates: hold its rows to their premises."""

from collections.abc import Iterable, Sequence
from typing import Any

from genbounds.certificates.premises import WITHHELD, Checked, concluded
from genbounds.certificates.row import CertificateRow
from genbounds.core.arrays import Row
from genbounds.pipeline.running import RunningJob
from genbounds.store.examples import DatasetFile, SampleFile
from genbounds.store.rows import CheckedFile


def checked_for(job: RunningJob[Any]) -> Checked:
    """A run that uses nothing of the user's own has no job for its premises."""
    is_planned = "premises" in job.planned.inputs
    return CheckedFile(job.file("premises")).load() if is_planned else Checked()


def tell_withheld(job: RunningJob[Any], rows: Iterable[Row]) -> None:
    job.warn(dict.fromkeys(row["note"] for row in rows if row["note"].startswith(WITHHELD)))


def cells_of(
    job: RunningJob[Any],
    rows: Sequence[CertificateRow],
    checked: Checked,
    seen: int | None,
    **roles: str,
) -> list[Row]:
    """``seen`` is as in ``PremiseSettings``. ``roles`` names the input behind each file column."""
    labels = tested = DatasetFile(job.file("dataset")).test_labels()
    if seen is not None:
        labels = SampleFile(job.file("sample")).labels(job.file("dataset"))[seen:]
    files = {column: job.planned.inputs[role] for column, role in roles.items()}
    cells: list[Row] = [
        {**row.cells(), **files, "claim": job.planned.path}
        for row in concluded(rows, checked, labels, len(tested))
    ]
    tell_withheld(job, cells)
    return cells
