"""Learn from picked examples alone, and keep the round that compresses the sample best."""

from genbounds.certificates.deterministic import Counts
from genbounds.certificates.hold_out import blueprint_of
from genbounds.certificates.pick_to_learn.network import arithmetic
from genbounds.certificates.pick_to_learn.search import pick
from genbounds.certificates.pick_to_learn.settings import PickSettings, with_optimizer
from genbounds.certificates.ties import decisions
from genbounds.core.usercode import UserObject
from genbounds.networks.architectures import ARCHITECTURES
from genbounds.pipeline.running import running
from genbounds.store.checkpoint import InitialFile
from genbounds.store.examples import DatasetFile, SampleFile
from genbounds.store.predictor import PredictorFile

with running(PickSettings) as job:
    sample = SampleFile(job.file("sample")).load(job.file_if_any("dataset"))
    own = job.part_as("optimizer", UserObject) if job.has("optimizer") else None
    initial = None
    if job.reads("initial"):
        initial = InitialFile(job.file("initial")).load(job.part("model", ARCHITECTURES))
    picked = pick(sample, with_optimizer(job.settings, own), initial, job.runtime)
    test = DatasetFile(job.file("dataset")).test_set()
    decided = decisions(picked.predictor(test.x))
    picks, errors = picked.curve[picked.round_number].tolist()
    nats = job.settings.rule.nats(picked.round_number)
    PredictorFile(job.output).save(
        Counts(len(sample.y), errors, float((decided != test.y).mean()), picks, nats),
        blueprint_of(initial.with_weights(picked.weights)) if initial else None,
        {
            "final": picked.weights,
            "test_decisions": decided,
            "picks": picked.picks,
            "curve": picked.curve,
        },
        {"round": picked.round_number, "arithmetic": arithmetic() if initial else {}},
        job.origin(),
    )
