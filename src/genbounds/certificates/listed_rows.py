"""Signs that a network was trained on other rows than its manifest lists."""

from collections.abc import Iterator

from genbounds.certificates.binary_kl import LUCK_NATS, upper_mean
from genbounds.core.arrays import Examples, Predictor
from genbounds.core.errors import GenboundsError
from genbounds.task.risks import Risk

MOST_ROWS = 10_000
REMEDY = "Let `rows` count from 0, in the order of the data's training part."


def doubts_about_rows(
    predict: Predictor, risk: Risk, listed: Examples, others: Examples, test: Examples
) -> Iterator[str]:
    """The other rows of the pool are new to the network, so it should do no better on them."""
    if not len(others.y):
        return

    def interval(examples: Examples) -> tuple[float, float, float]:
        x, y = examples.take(slice(None, None, 1 + len(examples.y) // MOST_ROWS))
        mean = float(risk.losses(predict(x), y).mean())
        low, high = 1 - upper_mean(1 - mean, len(y), LUCK_NATS), upper_mean(mean, len(y), LUCK_NATS)
        return low, risk.in_units(mean), high

    (own_low, own, _), (_, rest, rest_high), (test_low, tested, _) = map(
        interval, (listed, others, test)
    )
    errs = f"The network's error is {own:.3g} on its listed rows, and {rest:.3g} on the others"
    if rest_high < own_low:
        raise GenboundsError(f"{errs}, so it was trained on others. {REMEDY}")
    if rest_high < test_low:
        yield (
            f"{errs}, against {tested:.3g} on the test set. Either it was trained on some of the "
            f"others, or the test set is of another kind. {REMEDY}"
        )
