"""Take a trained network's margins, errors and norms, so that formulas need no weights."""

from genbounds.measures.measurement import curve_rows, measure_run, norms_rows, run_row
from genbounds.networks.architectures import ARCHITECTURES
from genbounds.pipeline.running import NoSettings, running
from genbounds.store.checkpoint import CheckpointFile
from genbounds.store.examples import DatasetFile, SampleFile
from genbounds.store.measurement import MeasurementFile

with running(NoSettings) as job:
    checkpoint = CheckpointFile(job.file("checkpoint")).load(job.part("model", ARCHITECTURES))
    sample = SampleFile(job.file("sample")).load(job.file_if_any("dataset"))
    test = DatasetFile(job.file("dataset")).test_set()
    measurement = measure_run(checkpoint, sample, test, job.device)
    run = run_row(checkpoint, measurement)
    run["checkpoint"] = job.planned.inputs["checkpoint"]
    MeasurementFile(job.output).save(
        measurement,
        {"runs": [run], "norms": norms_rows(measurement), "curves": curve_rows(checkpoint)},
        job.origin(),
    )
