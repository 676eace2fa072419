"""Both private-prior bounds, from the draws of the stage ``gibbs``."""

import numpy as np

from genbounds.pacbayes.binary_kl import kl_inverse
from genbounds.pacbayes.privacy import BUDGETS, annealed_kl, gibbs_kl
from genbounds.pacbayes.rows import blank, is_vacuous
from genbounds.stages.context import Context, Result

ASSUMPTIONS = (
    "not rigorous, as it assumes that Entropy-SGLD and the Langevin chain sample exactly, "
    "and takes estimates of the error and the KL at face value"
)


def run(context: Context) -> Result:
    claim, file = context.settings, context.input("gibbs")
    known = {"predictor": "Gibbs", "prior": "private", "passes": file.attribute("passes")}
    known |= {"n": claim["m"], "epsilon": claim["epsilon"], "estimate": context.job.inputs["gibbs"]}
    draws = file.group("draws") if "draws" in file else {}
    if not draws or not all(np.isfinite(values).all() for values in draws.values()):
        rows = [blank("training or the chain diverged", theorem=name, **known) for name in BUDGETS]
        return Result(rows={"certificates": rows})
    if "work" in draws:
        estimate = annealed_kl(file.attribute("tau"), draws["loss"], *draws["work"])
    else:
        estimate = gibbs_kl(file.attribute("tau"), draws["loss"], draws["prior_loss"])
    error, rows = float(draws["error"].mean()), []
    for name, budget in BUDGETS.items():
        bound = kl_inverse(
            error, budget(max(estimate.kl, 0), claim["m"], claim["epsilon"], claim["delta"])
        )
        row = blank(
            "; ".join([ASSUMPTIONS, *estimate.doubts()]),
            theorem=name,
            kl=estimate.kl,
            kl_standard_error=estimate.standard_error,
            union_nats=0.0,
            mc_method="annealed_langevin" if "work" in draws else "langevin",
            mc_error=error,
            mc_draws=len(draws["error"]),
            delta=claim["delta"],
            delta_mc=0.0,
            certificate=bound,
            vacuous=is_vacuous(bound, claim["classes"]),
            test_error=float(draws["test_error"].mean()),
        )
        rows.append(row | known)
    return Result(rows={"certificates": rows})
