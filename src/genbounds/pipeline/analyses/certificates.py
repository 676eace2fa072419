"""A method as an analysis. Unless a module here plans it otherwise, it runs as one job."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, ClassVar, cast

from genbounds.certificates.method import Method, Refused
from genbounds.certificates.row import COLUMNS
from genbounds.methods.table import METHODS
from genbounds.networks.facts import ModelFacts
from genbounds.pipeline.analyses.base import Analysis
from genbounds.pipeline.analyses.premises import premises
from genbounds.pipeline.analyses.validity import TRIAL
from genbounds.pipeline.jobs import Cost, Job
from genbounds.pipeline.run import Run
from genbounds.report import about_best, about_certificates
from genbounds.report.declarations import Figure, Table
from genbounds.store.layout import BEST

CERTIFICATES = Table(
    "certificates",
    (*COLUMNS, *dict.fromkeys(column for kind in METHODS.values() for column in kind.columns)),
    position=30,
    quantities=about_certificates.quantities,
    graded=about_certificates.graded,
    warnings=about_certificates.warnings,
    claims=about_certificates.claims,
    answer=about_certificates.answer,
    brief=about_certificates.brief,
    breakdowns=about_certificates.breakdowns,
    terms=about_certificates.terms,
)
SMALLEST = Table(
    BEST,
    (*CERTIFICATES.columns, "choices"),
    position=31,
    latex=False,
    conclusion=about_best.conclusion,
)
CERTIFICATES_FIGURE = Figure(
    "certificates",
    "Certificates beside test errors",
    position=20,
    drawn_in="certificates",
    main=True,
)


class Certifying(Analysis, Method):
    """A subclass has its method as its first base, and adds the keys that only studies have."""

    takes_targets: ClassVar[bool] = True
    tables: ClassVar[Sequence[Table]] = (*TRIAL, CERTIFICATES, SMALLEST)
    figures: ClassVar[Sequence[Figure]] = (CERTIFICATES_FIGURE,)

    def jobs(self, run: Run) -> list[Job]:
        seen = None if self.scores_test_set else 0
        n = run.size.test_size if self.scores_test_set else run.m
        self.require_of(run, run.facts, n)
        inputs = {"dataset": run.dataset} if self.scores_test_set else run.examples
        inputs |= {"checkpoint": run.checkpoint} | premises(run, self.key, seen, run.checkpoint)
        settings = self.stored(*type(self).model_fields) | {"is_random": run.facts.is_random}
        # A count on the test set draws nothing, so runs that share a network share the job too.
        settings |= {} if self.scores_test_set else {"seed": run.seed}
        return [self.concluding(run, inputs, settings, run.scoring_cost(n))]

    @contextmanager
    def refusing(self, run: Run) -> Iterator[None]:
        """Turn the method's refusal into one of the config, by the key that is at fault."""
        try:
            yield
        except Refused as reason:
            key = ".".join(filter(None, ["analyses", self.key, reason.key]))
            raise run.refusal(key, str(reason)) from reason

    def require_of(self, run: Run, facts: ModelFacts | None, n: int) -> None:
        if not self.scores_test_set:
            run.require_independent(f"analyses.{self.key}")
        with self.refusing(run):
            self.require(facts, n, run.risk, run.is_grouped)

    def concluding(
        self,
        run: Run,
        inputs: Mapping[str, Job],
        settings: Mapping[str, Any],
        cost: Cost | None = None,
        stage: str = "certify",
    ) -> Job:
        """Add the job that applies the theorem."""
        settings = {"kind": self.key, **self.claim(), **settings}
        parts = [run.model, *run.risk_parts] if "checkpoint" in inputs else run.risk_parts
        return run.add(stage, settings, inputs, cost, parts, (METHODS[self.key].__module__,))


@cache
def analysis_of(kind: type[Method]) -> type[Certifying]:
    """Make the analysis of a method that needs no planning of its own."""
    namespace = {"__doc__": kind.__doc__, "__module__": __name__, "at_snapshots": True}
    return cast(type[Certifying], type(kind.__name__, (kind, Certifying), namespace))
