"""Look for repeated or rescaled inputs, a trained prior, and a model that mixes its inputs."""

import numpy as np

from genbounds.certificates.overlap import shares_rows_in_other_units, signs_of_standardising
from genbounds.certificates.premises import Checked, PremiseSettings
from genbounds.core.errors import NotCovered
from genbounds.core.repeats import is_repeated
from genbounds.networks.architectures import ARCHITECTURES
from genbounds.pipeline.running import running
from genbounds.store.checkpoint import CheckpointFile, InitialFile
from genbounds.store.examples import DatasetFile, SampleFile
from genbounds.store.rows import CheckedFile

with running(PremiseSettings) as job:
    seen = job.settings.seen
    repeated: list[int] = []
    objections: list[str] = []
    if job.reads("source"):
        source = DatasetFile(job.file("source")).load()
        assert source.train is not None
        pool, test = source.train.x, source.test.x
        if job.settings.repeats != "draws":
            in_pool, in_test = np.split(is_repeated(pool, test), [len(pool)])
            scored = (
                in_test
                if seen is None
                else in_pool[SampleFile(job.file("sample")).array("indices")[seen:]]
            )
            repeated = np.flatnonzero(scored).tolist()
        wholes = ([test if seen is None else pool], [pool, test])
        objections += [text for parts in wholes for text in signs_of_standardising(*parts)][:1]
        if seen is None and shares_rows_in_other_units(test, pool):
            objections.append(
                "The test set holds training rows, up to a shift and a scale of each feature. Name "
                "other rows, in the same units, under data.test_path."
            )
    if job.reads("initial") or job.reads("checkpoint"):
        # These load torch, which a count of repeats does not need.
        from genbounds.certificates.rescoring import check_network
        from genbounds.certificates.trained import signs_of_training

        architecture = job.part("model", ARCHITECTURES)
        if seen is None:
            examples = DatasetFile(job.file("dataset")).test_set()
        else:
            examples = (
                SampleFile(job.file("sample"))
                .load(job.file_if_any("dataset"))
                .take(slice(seen, None))
            )
        try:
            if job.reads("checkpoint"):
                trained = CheckpointFile(job.file("checkpoint")).load(architecture)
                finite = trained.initial if trained.diverged else {}
                check_network(
                    trained.network.with_weights(trained.network.weights | finite), examples.x
                )
            if job.reads("initial"):
                prior = InitialFile(job.file("initial")).load(architecture)
                objections += signs_of_training(prior, examples, "set model.pretrained to true")
        except NotCovered as reason:
            objections.append(str(reason))
    CheckedFile(job.output).save(Checked(repeated, objections, job.settings.vouched), job.origin())
