"""Compare two networks from one initialisation, and score the line between them."""

from genbounds.measures.two_solutions import LineSettings, interpolation_rows, two_solutions_row
from genbounds.networks.architectures import ARCHITECTURES
from genbounds.pipeline.running import running
from genbounds.store.checkpoint import CheckpointFile
from genbounds.store.examples import DatasetFile, SampleFile
from genbounds.store.rows import RowsFile

with running(LineSettings) as job:
    checkpoint = CheckpointFile(job.file("checkpoint")).load(job.part("model", ARCHITECTURES))
    other = CheckpointFile(job.file("other")).load(checkpoint.network.architecture)
    sample = SampleFile(job.file("sample")).load(job.file_if_any("dataset"))
    test = DatasetFile(job.file("dataset")).test_set()
    pair = two_solutions_row(checkpoint, other)
    pair["other_checkpoint"] = job.planned.inputs["other"]
    line = interpolation_rows(checkpoint, other, sample, test, job.settings.points, job.device)
    RowsFile(job.output).save({"two_solutions": [pair], "interpolation": line}, job.origin())
