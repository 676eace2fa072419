"""Take a trained network's margins, errors and norms, so that formulas need no weights."""

from typing import TYPE_CHECKING

from genbounds.measures.measurement import curve_rows, measure_run, norms_rows, run_row
from genbounds.networks.architectures import ARCHITECTURES
from genbounds.pipeline.running import NoSettings, running
from genbounds.store.checkpoint import CheckpointFile
from genbounds.store.examples import DatasetFile, SampleFile
from genbounds.store.measurement import MeasurementFile

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake, NoSettings) as job:
    checkpoint = CheckpointFile(snakemake.input.checkpoint).load(job.part("model", ARCHITECTURES))
    sample = SampleFile(snakemake.input.sample).load(snakemake.input.dataset)
    test = DatasetFile(snakemake.input.dataset).test_set()
    measurement = measure_run(checkpoint, sample, test, job.device)
    run = run_row(checkpoint, measurement)
    run["checkpoint"] = job.planned.inputs["checkpoint"]
    MeasurementFile(snakemake.output.measured).save(
        measurement,
        {"runs": [run], "norms": norms_rows(measurement), "curves": curve_rows(checkpoint)},
        job.origin(),
    )
