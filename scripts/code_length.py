"""Find a network that few bytes describe, and count its errors."""

import numpy as np

from genbounds.certificates.code_length.fitting import find_code
from genbounds.certificates.code_length.settings import CodeSettings
from genbounds.certificates.deterministic import Counts
from genbounds.certificates.hold_out import blueprint_of
from genbounds.certificates.ties import decisions
from genbounds.networks.architectures import ARCHITECTURES
from genbounds.pipeline.running import running
from genbounds.store.checkpoint import InitialFile
from genbounds.store.examples import DatasetFile, SampleFile
from genbounds.store.predictor import PredictorFile

with running(CodeSettings) as job:
    initial = InitialFile(job.file("initial")).load(job.part("model", ARCHITECTURES))
    sample = SampleFile(job.file("sample")).load(job.file_if_any("dataset"))
    coded = find_code(initial, sample, job.settings, job.runtime)
    predict, test = coded.network.predictor(), DatasetFile(job.file("dataset")).test_set()
    errors, decided = (
        int((decisions(predict(sample.x)) != sample.y).sum()),
        decisions(predict(test.x)),
    )
    code = np.frombuffer(coded.code, np.uint8)
    PredictorFile(job.output).save(
        Counts(len(sample.y), errors, float((decided != test.y).mean()), bits=8 * len(code)),
        blueprint_of(initial),
        {"final": coded.network.weights, "test_decisions": decided, "code": code},
        {"names": coded.names},
        job.origin(),
    )
