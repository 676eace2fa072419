"""The set S′, on which uniform convergence fails."""

from collections.abc import Iterator
from functools import partial
from typing import Annotated, Any

from pydantic import Field

from genbounds.core.settings import Count
from genbounds.data.synthetic import Distribution, Hyperspheres
from genbounds.measures.s_prime import SPrimeRow
from genbounds.pipeline.analyses.base import Analysis
from genbounds.pipeline.analyses.pac_bayes import PacBayes
from genbounds.pipeline.jobs import Job
from genbounds.pipeline.run import Run
from genbounds.report.briefs import averaged
from genbounds.report.declarations import Brief, Figure, Quantity, Table, Term, columns_of
from genbounds.report.tables import Tables, VariantTables
from genbounds.report.wording import at_largest
from genbounds.task.risks import ERROR

STOCHASTIC_DRAWS = 50_000
NEARLY_VACUOUS = 0.5
CLEAR_GAP = 0.1


def _quantities(tables: Tables) -> Iterator[Quantity]:
    rows = tables.converged("s_prime")
    yield Quantity(rows, "s_prime_error", rows["s_prime_error"])


def _findings(variant: VariantTables) -> Iterator[str]:
    rows = variant.converged("s_prime")
    if not rows.empty:
        yield _about_trained(at_largest(rows))
    if not (certified := rows.dropna(subset="certificate")).empty:
        yield _about_stochastic(at_largest(certified))


def _answer(variant: VariantTables) -> Iterator[str]:
    if (rows := variant.converged("s_prime")).empty:
        return
    last = at_largest(rows)
    gap, error = last.uniform_convergence_lower_bound, last.s_prime_error
    start = (
        f"On S′, a mirror image of the training set, the error at m = {last.m:,.0f} is {error:.3f}"
    )
    if gap < CLEAR_GAP:
        yield f"{start}: not clearly more than on test data, so uniform convergence does not fail."
    else:
        least = f"no bound that works by uniform convergence can be below about {gap:.2f}"
        verdict = ": none can explain the test error" if gap >= NEARLY_VACUOUS else ""
        yield f"{start}. So {least}{verdict}."


def _brief(tables: Tables) -> Brief:
    heads = {"test_error": "Test error", "s_prime_error": "Error on S′"}
    heads["uniform_convergence_lower_bound"] = "Least uniform bound"
    heads["stochastic_test_error"] = "Stochastic: test"
    heads["stochastic_s_prime_error"] = "Stochastic: S′"
    return averaged(tables.converged("s_prime"), heads, "Errors on test data and on S′.")


def _terms(tables: Tables) -> Iterator[Term]:
    yield Term(
        "Uniform convergence",
        "Bounding the gap for all networks that training may give and all typical training sets at "
        "once. Norm bounds and the VC dimension work this way.",
    )
    yield Term(
        "S′",
        "The training set, mirrored so that it is as typical a sample as the set itself. A uniform "
        "bound must also hold for the trained network on S′.",
        "any such bound ≥ error on S′ − test error",
        "Nagarajan and Kolter (2019), §3, arXiv:1902.04742.",
    )


def _about_trained(last: Any) -> str:
    gap = last.uniform_convergence_lower_bound
    facts = (
        f"At m = {last.m:,.0f} the error on S′ is {last.s_prime_error:.3f} and the test error is "
        f"{last.test_error:.3f}."
    )
    if gap < CLEAR_GAP:
        return f"{facts} S′ is not clearly harder, so it shows no failure of uniform convergence."
    verdict = "fails" if gap >= NEARLY_VACUOUS else "is weakened, but does not plainly fail"
    return f"{facts} No uniform-convergence bound can be below about {gap:.2f}: here it {verdict}."


def _about_stochastic(last: Any) -> str:
    facts = (
        f"The stochastic network's error is {last.stochastic_s_prime_error:.3f} on S′ and "
        f"{last.stochastic_test_error:.3f} on test data"
    )
    if last.stochastic_test_error > NEARLY_VACUOUS - CLEAR_GAP:
        return f"{facts}: it does little better than guessing."
    if last.stochastic_s_prime_error - last.stochastic_test_error < CLEAR_GAP:
        return f"{facts}: for it, S′ is not clearly harder."
    return f"{facts}: S′ is clearly harder for it too."


TABLE = Table(
    "s_prime",
    columns_of(SPrimeRow),
    position=20,
    quantities=_quantities,
    findings=_findings,
    answer=_answer,
    brief=_brief,
    terms=_terms,
)
_figure = partial(Figure, table="s_prime", drawn_in="mirror")
ERRORS = _figure("s_prime", "Test error and error on S′", position=70, main=True)
STOCHASTIC = _figure("stochastic_s_prime", "The stochastic network on S′", position=80)
MAP = _figure("s_prime_map", "Where the S′ effect fades", position=90)
SLICES = _figure("slices", "The decision boundary", position=100, main=True)


class SPrime(Analysis):
    """The error on S′, in `s_prime.csv`. For synthetic data. With `pac_bayes`, the
    stochastic network is scored too."""

    key = "s_prime"
    tables = (TABLE,)
    figures = (ERRORS, STOCHASTIC, MAP, SLICES)

    slices: bool = True
    """On hyperspheres, draw the decision boundary of the largest size's first seed."""
    slice_resolution: Annotated[Count, Field(ge=8, le=1000)] = 96
    """Grid points along each side of a slice."""

    def jobs(self, run: Run) -> list[Job]:
        if not isinstance(run.study.data, Distribution):
            raise run.refusal(
                "analyses.s_prime",
                f"S′ needs a symmetry of the distribution, and none is known for "
                f"{run.study.data.name}. Remove s_prime, or use synthetic data.",
            )
        cost = run.sampling_cost(run.m)
        s_prime = run.add("s_prime", None, {"sample": run.sample}, cost, [run.data])
        inputs = {"s_prime": s_prime, "checkpoint": run.checkpoint, "measured": run.measured}
        if pac_bayes := run.analysis(PacBayes):
            if run.risk != ERROR:
                message = (
                    f"it sets the plain error on S′ beside the certificate of pac_bayes, which is "
                    f"about {run.risk}. Remove the risk, or one of the two analyses."
                )
                raise run.refusal("analyses.s_prime", message)
            posterior, inputs["certified"] = pac_bayes.stages(run)
            inputs["stochastic"] = run.add(
                "stochastic_s_prime",
                {"seed": run.seed, "draws": STOCHASTIC_DRAWS},
                {"s_prime": s_prime, "posterior": posterior},
                run.scoring_cost(8 * max(run.m, STOCHASTIC_DRAWS)),
                pac_bayes.sampled_parts(run),
            )
        return [run.add("score_s_prime", None, inputs, run.scoring_cost(run.m), [run.model])]

    def figure_jobs(self, run: Run) -> list[Job]:
        data = run.study.data
        is_shown = (run.m, run.seed) == (run.study.sizes[-1], run.study.seeds[0])
        if not (self.slices and is_shown and isinstance(data, Hyperspheres)):
            return []
        settings = {"resolution": self.slice_resolution, "radii": data.radii}
        cost = run.scoring_cost(6 * self.slice_resolution**2)
        return [run.add("slices", settings, run.trained_and_data, cost, [run.model])]

    def figures_for(self, run: Run) -> list[Figure]:
        figures = [ERRORS]
        if run.analysis(PacBayes):
            figures.append(STOCHASTIC)
        if run.context.swept:
            figures.append(MAP)
        if self.slices and isinstance(run.study.data, Hyperspheres):
            figures.append(SLICES)
        return figures
