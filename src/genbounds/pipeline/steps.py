"""A method's steps as jobs. Each builds its task from its input files, and stores its result."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from genbounds.certificates.claims import ClaimRow, certificate_claims
from genbounds.certificates.method import Method, Result
from genbounds.certificates.premises import WITHHELD, Checked, concluded
from genbounds.core.arrays import NO_EXAMPLES, Row
from genbounds.core.lazy import one_pass
from genbounds.networks.architectures import ARCHITECTURES
from genbounds.networks.network import Architecture
from genbounds.networks.own import OwnModel
from genbounds.networks.text_models import Transformers
from genbounds.pipeline.running import RunningJob
from genbounds.store.checkpoint import CheckpointFile, InitialFile
from genbounds.store.examples import DatasetFile, SampleFile
from genbounds.store.graph import WithGraph
from genbounds.store.hdf5 import Entries, Stored, json_array
from genbounds.task.risks import ERROR, STORED_RISKS, Risk
from genbounds.task.task import Provenance, Task
from genbounds.task.units import Units

Job = RunningJob[Any]


def _architecture(job: Job) -> Architecture | None:
    return job.part("model", ARCHITECTURES) if job.has("model") else None


def risk_of(job: Job) -> Risk:
    return job.part("risk", STORED_RISKS) if job.has("risk") else ERROR


def task_of(job: Job, trained: str = "checkpoint", most: int | None = None, **parts: Any) -> Task:
    """``trained`` is the role of the trained network among the inputs. A test set with more than
    ``most`` numbers stays in its file."""
    settings, dataset, model = job.planned.settings, job.file_if_any("dataset"), _architecture(job)
    task = Task(
        train=SampleFile(job.file("sample")).load(dataset) if job.reads("sample") else NO_EXAMPLES,
        test=DatasetFile(dataset).test_set(most) if dataset else NO_EXAMPLES,
        risk=risk_of(job),
        seen=settings.get("seen") or 0,
        is_chain=not settings.get("general"),
        is_random=settings.get("is_random", False),
        seed=settings.get("seed", 0),
        provenance=Provenance(own_code=isinstance(model, OwnModel | Transformers)),
    )
    if model and job.reads(trained):
        checkpoint = CheckpointFile(job.file(trained)).load(model)
        network, start = checkpoint.network, checkpoint.initial
        initial = network.with_weights(start) if start else None
        task = replace(task, network=network, initial=initial, diverged=checkpoint.diverged)
    if model and job.reads("initial"):
        task = replace(task, initial=InitialFile(job.file("initial")).load(model))
    return replace(task, **parts)


def stored_fit(job: Job, method: Method, role: str) -> Any:
    return method.read_fit(WithGraph(job.file(role)), _architecture(job))


def stored_check(job: Job) -> Checked:
    """A run that uses nothing of the user's own has no job for its premises."""
    return Checked.read(Stored(job.file("premises"))) if job.reads("premises") else Checked()


def store(job: Job, *results: Checked | Result | Entries) -> None:
    entries = Entries()
    for result in results:
        entries |= result if isinstance(result, Entries) else result.entries()
    Stored(job.output).write(entries.arrays, entries.attributes, job.origin())


def fit_and_score(job: Job, method: Method, task: Task) -> None:
    """Run both steps in one job, for a method whose score is a quick count."""
    fit = method.fit(method.visible_to_fit(task), job.runtime)
    store(job, fit, method.score(fit, task, job.runtime))


def tell_withheld(job: Job, rows: Iterable[Row]) -> None:
    job.warn(dict.fromkeys(row["note"] for row in rows if row["note"].startswith(WITHHELD)))


def conclude(job: Job, method: Method, **parts: Any) -> None:
    """Apply the theorem, after running the steps whose results are not among the inputs."""
    inputs, made = job.planned.inputs, list[Result]()
    if "score" in inputs:
        fit, score = stored_fit(job, method, "fit"), method.read_score(Stored(job.file("score")))
    else:
        task = task_of(job, most=one_pass() if method.streams else None, **parts)
        if "fit" in inputs:
            fit = stored_fit(job, method, "fit")
        else:
            made.append(fit := method.fit(method.visible_to_fit(task), job.runtime))
        made.append(score := method.score(fit, task, job.runtime))
    paths = {role: job.file(role) for role in inputs}
    rows, claims, units = rows_from(method, fit, score, paths, job.planned.settings, risk_of(job))
    tell_withheld(job, rows)
    settings, files = job.planned.settings, _evidence(inputs, job.planned.path)
    further = {} if settings.get("is_bare") else method.further_rows(fit, rows, units)
    tables = {"certificates": [{**row, **files} for row in rows], "claims": claims, **further}
    store(job, *made, Entries({"rows": json_array(tables)}))


def rows_from(
    method: Method,
    fit: Any,
    score: Any,
    files: Mapping[str, Path],
    settings: Mapping[str, Any],
    risk: Risk,
    baseline: float | None = None,
) -> tuple[list[Row], list[ClaimRow], Units]:
    """Apply the theorem. ``files`` and ``settings`` are those of the job that does so."""
    # The labels are read alone, as the inputs may be too large for so light a job.
    scored = tested = DatasetFile(files["dataset"]).labels("test")
    if not method.scores_test_set:
        scored = SampleFile(files["sample"]).labels(files["dataset"]).after(settings.get("seen", 0))
    checked = Checked.read(Stored(files["premises"])) if "premises" in files else Checked()
    if "entry" in settings:  # Its own job checks what shows only on scaled inputs.
        checked = checked.objecting(*Checked.read(Stored(files["fit"])).objections)
    units = Units.of(risk, scored, checked.repeated)
    baseline = units.baseline() if baseline is None else baseline
    bounds, test = method.bound(fit, score, units), Units.of(risk, tested)
    bounds = [bound for bound in bounds if bound.about.for_any_risk or risk == ERROR]
    rows = concluded(bounds, checked, units, test, baseline)
    entry, is_withheld = settings.get("entry", ""), bool(checked.objections)
    claims = certificate_claims(bounds, test, entry, is_withheld, method.scores_test_set)
    return [{**row, "entry": entry} if entry else row for row in rows], list(claims), units


def _evidence(inputs: Mapping[str, str], claim: str) -> dict[str, str]:
    """Return the cells that lead an audit to the files on which a row rests."""
    estimate = next((inputs[k] for k in ("score", "fit", "checkpoint") if k in inputs), claim)
    posterior = {"posterior": inputs["fit"]} if inputs.get("fit", estimate) != estimate else {}
    return {"estimate": estimate, "claim": claim, **posterior}
