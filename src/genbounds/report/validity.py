"""Count a bound's violations over a study's runs, and test whether chance explains them.

A true bound is below the risk for at most a share δ of training sets. Two kinds of luck could make
it look worse, and each gets a part of the test's level:

1. The test error is noisy. A violation counts only if it is clear at ``TEST_SET_LEVEL`` over the
   number of runs, so that with that confidence all counted violations are real.
2. The training sets may be unlucky. Runs of one seed share their initial weights, and perhaps their
   examples, so they count as one sample, with the share of them that violate. If no example serves
   more than k of the U seeds, a mean share v ≥ δ has a chance of at most exp(−(U/k)·kl(v‖δ)). That
   is the Chernoff bound for read-k families: Gavinsky, Lovett, Saks and Srinivasan (2015),
   arXiv:1205.1478. It follows from Finner's inequality, which covers shares as well as indicators.
   A bound may fail at one size only, so each size is also tested alone, and all tests are paid for.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, TypedDict

import numpy as np

from genbounds.certificates.claims import excess_nats
from genbounds.data.sampling import SampleSettings, draw_indices
from genbounds.report.tables import RUN, Tables

if TYPE_CHECKING:
    from pandas import DataFrame

LEVEL = 0.05
"""A true bound is refuted in at most this share of studies."""
TEST_SET_LEVEL = 0.01
UNKNOWN_POOL = 0
"""Among the pools' sizes, this stands for samples that may all be the same."""
KINDS = ("own", "guarantee", "certificate")
TOO_FEW = "the runs have too few separate training sets for any refutation, so add seeds"


class ValidityRow(TypedDict, total=False):
    bound: str
    kind: str
    runs: int
    """This many runs gave it a value."""
    violations: int
    delta: float
    refuted: bool
    p_value: float
    below_test_error: int
    """This counts the runs whose test error exceeds it, clearly or not."""
    samples: float
    """The seeds are worth at most this many independent training sets."""
    note: str


@cache
def most_shared(samples: frozenset[tuple[int, int]], pools: tuple[int, ...]) -> int:
    """Return the most seeds that any one example may serve. A sample is a size and a seed."""
    seeds = {seed for _, seed in samples}
    if UNKNOWN_POOL in pools:
        return len(seeds)
    most = 0
    for pool in pools:  # Two pools may hold the same rows, so their counts add up.
        counts = np.zeros(pool, int)
        for seed in seeds:
            is_used = np.zeros(pool, bool)
            for m in (m for m, own in samples if own == seed and m <= pool):
                is_used[draw_indices(SampleSettings(m, seed, pool_size=pool))] = True
            counts += is_used
        most += int(counts.max())
    return min(max(most, 1), len(seeds))


def _worth(runs: "DataFrame", pools: tuple[int, ...]) -> float:
    samples = frozenset(zip(runs["m"].tolist(), runs["seed"].tolist(), strict=True))
    return int(runs["seed"].nunique()) / most_shared(samples, pools)


def trial(claims: "DataFrame", pools: Sequence[int] = ()) -> ValidityRow:
    """Judge one bound. A run without a value is no violation, and still counts as a trial."""
    is_violated = claims["excess_nats"].astype(float) >= math.log(len(claims) / TEST_SET_LEVEL)
    claims, delta = claims.assign(is_violated=is_violated), float(claims["delta"].max())
    sizes = [runs for _, runs in claims.groupby("m")]
    tests = [
        (float(runs.groupby("seed")["is_violated"].mean().mean()), _worth(runs, tuple(pools)))
        for runs in [claims, *(sizes if sizes[1:] else [])]
    ]

    def chance(nats: float) -> float:
        return min(1.0, TEST_SET_LEVEL + len(tests) * math.exp(-nats))

    p_value = chance(max(excess_nats(delta, share, worth) for share, worth in tests))
    samples = max(worth for _, worth in tests)
    hopeless = TOO_FEW if chance(excess_nats(delta, 1.0, samples)) > LEVEL else ""
    return ValidityRow(
        runs=int(claims["value"].notna().sum()),
        violations=int(is_violated.sum()),
        delta=delta,
        refuted=p_value <= LEVEL,
        p_value=p_value,
        below_test_error=int((claims["value"] < claims["test_error"]).sum()),
        samples=round(samples, 2),
        note=next(iter(claims["note"].dropna()), hopeless),
    )


def validity_rows(tables: Tables, pools: Sequence[int]) -> list[ValidityRow]:
    """``pools`` are the sizes of the data sets from which the samples were taken, if any."""
    claims = tables["claims"].drop_duplicates([*RUN, "bound"])
    rows = [
        ValidityRow(bound=name, kind=own["kind"].iloc[0]) | trial(own, pools)
        for name, own in claims.groupby("bound", sort=False)
        if own["value"].notna().any()
    ]
    return sorted(rows, key=lambda row: (not row["refuted"], KINDS.index(row["kind"])))
