"""The set S′, on which uniform convergence fails."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from genbounds.core.settings import Count, OwnFunction
from genbounds.data.own_distribution import OWN
from genbounds.data.synthetic import Hyperspheres, Symmetric
from genbounds.measures.s_prime import SPrimeRow
from genbounds.pipeline.analyses.base import Analysis
from genbounds.pipeline.analyses.pac_bayes import PacBayes
from genbounds.pipeline.job_maker import Part
from genbounds.pipeline.jobs import Job
from genbounds.pipeline.keys import hashed_form
from genbounds.pipeline.run import Run
from genbounds.report.about_validity import is_trusted
from genbounds.report.briefs import averaged
from genbounds.report.declarations import Brief, Figure, Quantity, Table, Term, columns_of
from genbounds.report.tables import Tables, VariantTables
from genbounds.report.wording import at_largest
from genbounds.task.risks import ERROR

if TYPE_CHECKING:
    from pandas import DataFrame

STOCHASTIC_DRAWS = 50_000
NEARLY_VACUOUS = 0.5
CLEAR_GAP = 0.1


def _quantities(tables: Tables) -> Iterator[Quantity]:
    rows = tables.converged("s_prime")
    yield Quantity(rows, "s_prime_error", rows["s_prime_error"])
    for column in ("uniform_convergence_lower_bound", "surrogate_s_prime_error", "output_bias"):
        yield Quantity(rows, column, rows[column], sloped=False)


def trusted(variant: VariantTables) -> "DataFrame":
    rows = variant.converged("s_prime")
    return rows[is_trusted(rows)]


def _warnings(tables: Tables) -> Iterator[str]:
    if len(notes := (rows := tables["s_prime"])["note"].dropna()):
        yield f"{notes.iloc[0]} That is so in {len(notes)} of {len(rows)} runs."


def _findings(variant: VariantTables) -> Iterator[str]:
    if not (rows := trusted(variant)).empty:
        yield _about_trained(at_largest(rows))
    if not (certified := rows.dropna(subset="certificate")).empty:
        yield _about_stochastic(at_largest(certified))
    yield from _about_surrogate(rows)


def _about_surrogate(rows: "DataFrame") -> Iterator[str]:
    if not (rows := rows.dropna(subset="surrogate_s_prime_error")).empty:
        last = at_largest(rows)
        is_harder = last.surrogate_s_prime_error - last.surrogate_test_error >= CLEAR_GAP
        yield (
            f"The rotated surrogate has the same risk. It errs on {last.surrogate_train_error:.3f} "
            f"of the training set, {last.surrogate_s_prime_error:.3f} of S′ and "
            f"{last.surrogate_test_error:.3f} of the test set. For the surrogate, S′ is "
            f"{'harder too' if is_harder else 'not clearly harder'}."
        )


def _answer(variant: VariantTables) -> Iterator[str]:
    if (rows := trusted(variant)).empty:
        return
    last = at_largest(rows)
    gap, error = last.uniform_convergence_lower_bound, last.s_prime_error
    start = (
        f"On S′, a mirror image of the training set, the error at m = {last.m:,.0f} is {error:.3f}"
    )
    if gap < CLEAR_GAP:
        yield f"{start}: not clearly more than on test data, so this S′ shows no failure."
    else:
        least = f"no bound that works by uniform convergence can be below about {gap:.2f}"
        verdict = ": none can explain the test error" if gap >= NEARLY_VACUOUS else ""
        yield f"{start}. So {least}{verdict}."
    yield from _about_surrogate(rows)


def _brief(tables: Tables) -> Brief:
    heads = {"test_error": "Test error", "s_prime_error": "Error on S′"}
    heads["uniform_convergence_lower_bound"] = "Least uniform bound"
    heads["stochastic_test_error"] = "Stochastic: test"
    heads["stochastic_s_prime_error"] = "Stochastic: S′"
    heads["surrogate_test_error"] = "Surrogate: test"
    heads["surrogate_s_prime_error"] = "Surrogate: S′"
    rows, floor = tables.converged("s_prime"), "uniform_convergence_lower_bound"
    rows = rows.assign(**{floor: rows[floor].where(is_trusted(rows))})
    return averaged(rows, heads, "Errors on test data and on S′.")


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
    if tables["s_prime"]["surrogate_test_error"].notna().any():
        yield Term(
            "Rotated surrogate",
            "The trained network h, applied after a random rotation O that keeps the distribution. "
            "It has the same risk, and has forgotten where the training examples lay. It needs a "
            "known symmetry, so it explains and does not certify.",
            "g(x) = h(Ox)",
            "After Negrea, Dziugaite and Roy (2020), arXiv:1912.04265.",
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
    warnings=_warnings,
    findings=_findings,
    answer=_answer,
    brief=_brief,
    terms=_terms,
)
_figure = partial(Figure, table="s_prime", drawn_in="mirror")
ERRORS = _figure("s_prime", "Test error and error on S′", position=70, main=True)
STOCHASTIC = _figure("stochastic_s_prime", "The stochastic network on S′", position=80)
SURROGATE = _figure("surrogate", "The rotated surrogate on S′", position=65, main=True)
MAP = _figure("s_prime_map", "Where the S′ effect fades", position=90)
SLICES = _figure("slices", "The decision boundary", position=100, main=True)


class SPrime(Analysis):
    """The error on S′, a mirror image of the training set that has the same distribution, in
    `s_prime.csv`. A high error there rules out every small uniform-convergence bound. With
    `pac_bayes`, the stochastic network is scored too."""

    key = "s_prime"
    tables = (TABLE,)
    figures = (ERRORS, STOCHASTIC, SURROGATE, MAP, SLICES)

    mirror: OwnFunction | None = None
    """Your own `file.py:function` of `x` and `y`, which returns the `x` and `y` of S′. It is tested
    for keeping the distribution. The built-in distributions need none."""
    surrogate: bool = False
    """Also score the network on randomly rotated inputs. For the built-in distributions."""
    slices: bool = True
    """On hyperspheres, draw the decision boundary of the largest size's first seed."""
    slice_resolution: Annotated[Count, Field(ge=8, le=1000)] = 96
    """Grid points along each side of a slice."""

    def _mirrored(self, run: Run) -> tuple[Job, list[Part]]:
        """Plan S′, and return it with the user's mirror if there is one."""
        data, cost = run.study.data, run.sampling_cost(run.m)
        if data.clean_test and data.label_noise:
            message = "S′ has noisy labels, and is compared with the test set. Remove clean_test."
            raise run.refusal("analyses.s_prime", message)
        if self.mirror:
            if run.is_grouped:
                raise run.refusal("analyses.s_prime", "it needs independent rows, and no groups.")
            run.require_independent("analyses.s_prime")
            code, contents = run.own_code("analyses.s_prime.mirror", self.mirror)
            parts = [Part("mirror", {"name": OWN, **hashed_form(code)}, contents)]
            settings = {"seed": run.seed, "classes": run.size.classes}
            return run.add("s_prime", settings, run.training_data, cost, parts), parts
        if not isinstance(data, Symmetric):
            raise run.refusal(
                "analyses.s_prime",
                f"S′ needs a symmetry of the distribution, and none is known for {data.name}. "
                "Give your own as mirror: file.py:function, or remove s_prime.",
            )
        return run.add("s_prime", None, {"sample": run.sample}, cost, [run.data]), []

    def jobs(self, run: Run) -> list[Job]:
        s_prime, parts = self._mirrored(run)
        inputs = {"s_prime": s_prime, "checkpoint": run.checkpoint, "measured": run.measured}
        if self.surrogate:
            if not isinstance(run.study.data, Symmetric):
                message = "only the built-in distributions have a known rotation. Remove it."
                raise run.refusal("analyses.s_prime.surrogate", message)
            parts = [*parts, run.data]
        inputs |= run.examples if parts else {}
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
        settings = {"seed": run.seed, "classes": run.size.classes}
        cost = run.scoring_cost(3 * run.m + run.size.test_size if parts else run.m)
        return [run.add("score_s_prime", settings, inputs, cost, [run.model, *parts])]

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
        if self.surrogate:
            figures.append(SURROGATE)
        if run.context.swept:
            figures.append(MAP)
        if self.slices and isinstance(run.study.data, Hyperspheres):
            figures.append(SLICES)
        return figures
