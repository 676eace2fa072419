"""The table, the figure and the checks that all families of certificates share."""

from genbounds.certificates.premises import MAX_TRIED, PremiseSettings
from genbounds.certificates.row import CertificateCells
from genbounds.pipeline.jobs import Job
from genbounds.pipeline.run import Run
from genbounds.pipeline.settings.model import Trainable
from genbounds.report import about_certificates, theorem_terms
from genbounds.report.declarations import Figure, Table, columns_of

CERTIFICATES = Table(
    "certificates",
    columns_of(CertificateCells),
    position=30,
    quantities=about_certificates.quantities,
    graded=about_certificates.graded,
    warnings=about_certificates.warnings,
    claims=about_certificates.claims,
    answer=about_certificates.answer,
    brief=about_certificates.brief,
    breakdowns=about_certificates.breakdowns,
    terms=theorem_terms.terms,
)
CERTIFICATES_FIGURE = Figure(
    "certificates",
    "Certificates beside test errors",
    "certificates",
    position=20,
    drawn_by="certificates:certificates",
    main=True,
)


def premises(run: Run, start: Job, seen: int) -> dict[str, Job]:
    """The job that checks them, by its role. Only what the user brings can break them."""
    model = run.study.model
    given_prior = bool(
        run.entry.initial if run.entry else isinstance(model, Trainable) and model.weights
    )
    if not (given_prior or run.has_own_data):
        return {}
    settings, cost = PremiseSettings(seen, given_prior), run.scoring_cost(MAX_TRIED)
    inputs = run.trained_and_data | {"checkpoint": start}
    return {"premises": run.add("premises", settings, inputs, cost, [run.model])}
