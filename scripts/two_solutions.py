"""Compare two networks from one initialisation, and score the line between them."""

from typing import TYPE_CHECKING

from genbounds.measures.two_solutions import LineSettings, interpolation_rows, two_solutions_row
from genbounds.networks.architectures import ARCHITECTURES
from genbounds.pipeline.running import running
from genbounds.store.checkpoint import CheckpointFile
from genbounds.store.examples import DatasetFile, SampleFile
from genbounds.store.rows import RowsFile

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake, LineSettings) as job:
    checkpoint = CheckpointFile(snakemake.input.checkpoint).load(job.part("model", ARCHITECTURES))
    other = CheckpointFile(snakemake.input.other).load(checkpoint.network.architecture)
    sample = SampleFile(snakemake.input.sample).load(snakemake.input.dataset)
    test = DatasetFile(snakemake.input.dataset).test_set()
    pair = two_solutions_row(checkpoint, other)
    pair["other_checkpoint"] = job.planned.inputs["other"]
    line = interpolation_rows(checkpoint, other, sample, test, job.settings.points, job.device)
    RowsFile(snakemake.output.rows).save(
        {"two_solutions": [pair], "interpolation": line}, job.origin()
    )
