"""List a variant's runs: one for each size and seed, or for each network in its manifest."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count, product

from genbounds.data.sampling import GivenRows
from genbounds.pipeline.data_jobs import plan_data
from genbounds.pipeline.job_maker import JobMaker
from genbounds.pipeline.planner import Planner
from genbounds.pipeline.run import Run, RunContext
from genbounds.pipeline.settings.manifest import Entry
from genbounds.pipeline.settings.study import ALL


def runs_of(planner: Planner, context: RunContext, entries: Sequence[Entry]) -> Iterator[Run]:
    study, maker = context.study, JobMaker(planner, context.study_name, context.study_name)
    if entries or ALL in study.sizes:
        pool = plan_data(maker, study, 0).size.pool_size
        assert pool is not None
        if entries:
            return _listed(maker, context, entries, pool)
        sizes = sorted({pool if m == ALL else m for m in study.sizes})
        context = replace(context, study=study.model_copy(update={"sizes": sizes}))
    return (Run(planner, context, *run) for run in product(context.study.sizes, study.seeds))


def _listed(
    maker: JobMaker, context: RunContext, entries: Sequence[Entry], pool: int
) -> Iterator[Run]:
    """List a manifest's runs. A network without a seed gets the first that is free."""
    runs: dict[tuple[int, int], Entry] = {}
    for entry in sorted(entries, key=lambda entry: entry.seed is None):
        with maker.about("checkpoints"):
            m = len(GivenRows(pool, entry.rows).indices())
        free = next(seed for seed in count() if (m, seed) not in runs)
        twin = runs.setdefault((m, free if entry.seed is None else entry.seed), entry)
        if twin is not entry:
            raise maker.refusal(
                "checkpoints",
                f"lines {twin.line} and {entry.line} have the same size, seed and settings. Add a "
                "column that tells them apart.",
            )
    return (Run(maker.planner, context, *run, runs[run]) for run in sorted(runs))
