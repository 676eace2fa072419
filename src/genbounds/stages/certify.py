"""The certificate of one run, from the saved posterior and the saved estimate."""

import json
import math

from genbounds.arrays import Row, Weights
from genbounds.pacbayes.certificate import (
    Claim,
    Estimate,
    certificate_row,
    hold_out_row,
    majority_vote_row,
)
from genbounds.pacbayes.rows import blank
from genbounds.pacbayes.theorems import maurer
from genbounds.stages.context import Context, Result
from genbounds.store.posterior import load_gaussian


def run(context: Context) -> Result:
    claim, classes = Claim(**context.settings["claim"]), context.settings["classes"]
    file, found = context.input("posterior"), context.input("estimate").attributes()
    seen = file.attribute("seen")
    origin = {"prior": "split" if seen else "initialisation", **context.job.inputs}
    origin["claim"] = context.job.path
    if file.attribute("diverged"):
        row = blank(
            "training diverged", theorem=claim.theorems[0], predictor="stochastic", **origin
        )
        return Result(rows={"certificates": [row]})
    estimate = Estimate(**json.loads(found["estimate"]))
    posterior, prior = load_gaussian(file, "posterior"), load_gaussian(file, "prior")
    row = certificate_row(
        posterior, prior, file.attribute("shared_variance"), estimate, claim, classes
    )
    vote = {
        "test_error": found["vote_test_error"],
        "note": f"test_error is that of a vote of {found['voters']} draws",
    }
    rows = [
        row | origin | {"test_error": found["test_error"]},
        majority_vote_row(row, classes) | origin | vote,
    ]
    if seen:
        held_out = hold_out_row(found["prior_error"], estimate.n, claim, classes)
        rows.append(held_out | origin | {"test_error": found["prior_test_error"]})
    curve = _curve(file.group("curve"), estimate.n, row["union_nats"] - math.log(claim.delta))
    return Result(rows={"certificates": rows, "posterior_curves": curve})


def _curve(curve: Weights, n: int, nats: float) -> list[Row]:
    """From running averages, so ``bound_estimate`` is no certificate."""
    points = zip(curve["error"].clip(0, 1).tolist(), curve["kl"].tolist(), strict=True)
    return [
        {"epoch": epoch, "error": error, "kl": kl, "bound_estimate": maurer(error, n, kl + nats)}
        for epoch, (error, kl) in enumerate(points, start=1)
    ]
