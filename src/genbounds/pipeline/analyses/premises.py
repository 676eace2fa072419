"""The job that checks a run's premises. Only what the user brings can break them."""

from genbounds.certificates.premises import PremiseSettings
from genbounds.certificates.statements import vouched
from genbounds.pipeline import costs
from genbounds.pipeline.jobs import Job
from genbounds.pipeline.run import Run
from genbounds.pipeline.settings.data import UserFile
from genbounds.pipeline.settings.front_end import Pretrained
from genbounds.pipeline.settings.model import Mlp, OwnModel, Trainable

SCORED_ROWS = 100_000  # for resources; most of it only where the weights were trained


def premises(
    run: Run, seen: int | None, trained: Job | None, front_end: object = None
) -> dict[str, Job]:
    """The job by its role, if there is anything to check.

    ``seen`` is as in ``PremiseSettings``. ``trained`` holds the model that is certified, if it is
    the study's, and ``front_end`` is one that stands in for the model's.
    """
    data, model, inputs = run.study.data, run.study.model, {}
    repeats = data.repeats if isinstance(data, UserFile) else None
    if isinstance(data, UserFile):
        inputs["source"] = run.source.job
    is_pretrained = bool(trained and isinstance(model, Trainable) and model.pretrained)
    # Networks from elsewhere come with a test set that was set aside before any training.
    if trained and not is_pretrained and not (run.entry and seen is None):
        given = run.entry.initial if run.entry else isinstance(model, Trainable) and model.weights
        if given or isinstance(model, OwnModel):
            inputs["initial"] = run.initial
    if trained and isinstance(model, OwnModel):
        inputs["checkpoint"] = trained
    front_end = front_end or (model.front_end if isinstance(model, Mlp) else None)
    words = vouched(
        repeats,
        pretrained=is_pretrained or isinstance(front_end, Pretrained),
        words=run.source.has_unlisted_words,
        checkpoints=bool(run.entry),
    )
    if not (inputs or words):
        return {}
    runs_model = bool(inputs.keys() & {"initial", "checkpoint"})
    size = run.source.size
    reading = costs.sampling(((size.pool_size or 0) + size.test_size) * size.inputs)
    cost = run.scoring_cost(SCORED_ROWS) if runs_model else reading
    inputs |= {"dataset": run.dataset} if seen is None else run.examples
    settings, parts = PremiseSettings(seen, repeats, words), [run.model] if runs_model else []
    cost = cost._replace(gpu_seconds=None, threads=1)
    return {"premises": run.add("premises", settings, inputs, cost, parts)}
