"""Look for repeated or rescaled inputs, a trained prior, and a model that mixes its inputs."""

from dataclasses import replace

from genbounds.certificates.premises import check_premises
from genbounds.core.lazy import one_pass
from genbounds.methods.table import METHODS
from genbounds.pipeline.running import NoSettings, running
from genbounds.pipeline.steps import store, task_of
from genbounds.store.examples import DatasetFile, SampleFile
from genbounds.task.task import Provenance, RawInputs, Task, TrainedOn

with running(NoSettings) as job:
    settings, inputs = job.planned.settings, None
    if job.reads("source"):
        source = DatasetFile(job.file("source")).load(most=one_pass())
        assert source.train is not None
        pool, test = source.train.flat, source.test.flat
        if job.reads("sample"):
            scored = SampleFile(job.file("sample")).array("indices")[settings["seen"] :]
            inputs = RawInputs(pool, source.train.rows_of(scored), [test], (), source.train.groups)
        else:
            remedy = "Name other rows, in the same units, under data.test_path."
            seen = [TrainedOn(pool, "network", remedy, True)]
            inputs = RawInputs(test, trained_on=seen, groups=source.test.groups)
    provenance = Provenance(
        inputs,
        settings["repeats"],
        settings["vouched"],
        own_code=job.reads("checkpoint"),
        if_trained="set model.pretrained to true" if job.reads("initial") else "",
    )
    # The examples themselves are loaded only where a model is run on them.
    task = replace(
        task_of(job, most=one_pass()) if job.has("model") else Task(), provenance=provenance
    )
    kind, examples = (
        METHODS.get(settings["kind"]),
        task.unseen if job.reads("sample") else task.test,
    )
    store(job, kind.restored().check(task) if kind else check_premises(task, examples))
