"""A network's error on S′, and what that implies for uniform convergence."""

from genbounds.arrays import Row
from genbounds.margins import error_rate, margins
from genbounds.stages.context import Context, Result
from genbounds.store.examples import load_sample

COLUMNS = ("test_error", "s_prime_error", "uniform_convergence_lower_bound")
STOCHASTIC_COLUMNS = (
    "stochastic_train_error",
    "stochastic_test_error",
    "stochastic_s_prime_error",
    "certificate",
)


def _stochastic(context: Context) -> Row:
    if "certified" not in context.job.inputs:
        return dict.fromkeys(STOCHASTIC_COLUMNS)
    row = context.input("certified").json("rows")["certificates"][0]
    mirrored = context.input("stochastic").attributes().get("error")
    values = (row["mc_error"], row["test_error"], mirrored, row["certificate"])
    return dict(zip(STOCHASTIC_COLUMNS, values, strict=True))


def run(context: Context) -> Result:
    measured = context.input("measured")
    if measured.attribute("diverged"):
        return Result(rows={"s_prime": [dict.fromkeys(COLUMNS) | _stochastic(context)]})
    x, y = load_sample(context.input, "s_prime")
    predict = context.predictor(context.input("checkpoint").group("final"))
    mirrored, test = error_rate(margins(predict(x), y)), error_rate(measured.array("margins/test"))
    row = dict(zip(COLUMNS, (test, mirrored, mirrored - test), strict=True))
    return Result(rows={"s_prime": [row | _stochastic(context)]})
