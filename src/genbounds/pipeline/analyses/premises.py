"""The job that checks a run's premises. Only what the user brings can break them."""

from genbounds.certificates.method import Method
from genbounds.certificates.premises import vouched
from genbounds.data.front_ends.pretrained import Pretrained
from genbounds.data.own_distribution import OwnDistribution
from genbounds.data.user_file import UserFile
from genbounds.methods.table import METHODS
from genbounds.networks.settings import Trainable
from genbounds.networks.text_models import Transformers
from genbounds.pipeline import costs
from genbounds.pipeline.jobs import Job
from genbounds.pipeline.run import Run
from genbounds.pipeline.settings.model import Mlp, OwnModel

SCORED_ROWS = (
    100_000  # Resources allow for so many, though most are scored only for trained weights.
)


def premises(
    run: Run, kind: str, seen: int | None, trained: Job | None, front_end: object = None
) -> dict[str, Job]:
    """Return the job that checks the premises of this kind of bound, if there is any to check.

    The first ``seen`` examples are not scored, and with None it is the test set that is scored.
    ``trained`` holds the model, if the study's is certified. ``front_end`` replaces the model's.
    """
    data, model, inputs = run.study.data, run.study.model, {}
    repeats = data.repeats if isinstance(data, UserFile) else None
    if isinstance(data, UserFile):
        inputs["source"] = run.source.job
    is_pretrained = bool(trained and isinstance(model, Trainable) and model.pretrained)
    # Networks from elsewhere come with a test set that was set aside before any training.
    if trained and not is_pretrained and not (run.entry and seen is None):
        given = run.entry.initial if run.entry else isinstance(model, Trainable) and model.weights
        if given or isinstance(model, OwnModel | Transformers):
            inputs["initial"] = run.initial
    if trained and isinstance(model, OwnModel | Transformers):
        inputs["checkpoint"] = trained
    front_end = front_end or (model.front_end if isinstance(model, Mlp) else None)
    words = vouched(
        repeats,
        pretrained=is_pretrained or isinstance(front_end, Pretrained),
        words=run.source.has_unlisted_words,
        checkpoints=bool(run.entry),
        function=isinstance(data, OwnDistribution),
    )
    if not (inputs or words):
        return {}
    runs_model = bool(inputs.keys() & {"initial", "checkpoint"})
    size = run.source.size
    reading = costs.sampling(run.rows((size.pool_size or 0) + size.test_size) * size.inputs)
    cost = run.scoring_cost(SCORED_ROWS) if runs_model else reading
    inputs |= {"dataset": run.dataset} if seen is None else run.examples
    # The kinds that add nothing to the common check share one job.
    kind = kind if kind in METHODS and METHODS[kind].check is not Method.check else ""
    settings = {"kind": kind, "seen": seen, "repeats": repeats, "vouched": words}
    parts = [run.model] if runs_model else []
    modules = (METHODS[kind].__module__,) if kind else ()
    cost = cost._replace(gpu_seconds=None, threads=1)
    return {"premises": run.add("premises", settings, inputs, cost, parts, modules)}
