"""Estimate both bounds for a differentially private prior."""

from typing import TYPE_CHECKING

from genbounds.certificates.private.bounds import private_rows
from genbounds.certificates.private.settings import PrivateClaim
from genbounds.pipeline.running import running
from genbounds.store.gibbs import GibbsFile
from genbounds.store.rows import RowsFile

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake, PrivateClaim) as job:
    rows = private_rows(GibbsFile(snakemake.input.gibbs).load(), job.settings)
    cells = [{**row.cells(), "estimate": job.planned.inputs["gibbs"]} for row in rows]
    RowsFile(snakemake.output.rows).save({"certificates": cells}, job.origin())
