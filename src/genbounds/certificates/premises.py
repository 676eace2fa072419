"""Signs that a premise of the theorems is false. None proves it, so each is a note on the row."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from genbounds.certificates.binary_kl import upper_mean
from genbounds.core.arrays import Array, Examples
from genbounds.core.margins import error_rate, margins
from genbounds.core.repeats import count_repeats, count_shared
from genbounds.networks.network import Network

CAUTION = "Caution: "
MAX_TRIED = 2000


@dataclass(frozen=True)
class PremiseSettings:
    seen: int
    """The first examples of the sample, which trained the prior."""
    given_prior: bool
    """Whether the initial weights come from the user."""


def repeat_cautions(scored: Array, others: Mapping[str, Array]) -> Iterator[str]:
    """Discrete data repeats honestly, so nothing is dropped."""
    counts = {"repeat an earlier one": count_repeats(scored)}
    counts |= {f"are also in {name}": count_shared(scored, x) for name, x in others.items()}
    if found := [f"{count:,} {what}" for what, count in counts.items() if count]:
        yield (
            f"of the {len(scored):,} scored inputs, {' and '.join(found)}. If these are copies, "
            "and no separate draws, the bound does not hold."
        )


def peeking_cautions(prior: Network, scored: Examples) -> Iterator[str]:
    """If, beyond the luck of the examples, it errs half as often as the best constant guess."""
    tried = scored.take(slice(None, None, math.ceil(len(scored.y) / MAX_TRIED)))
    found, n = margins(prior.predictor()(tried.x), tried.y), len(tried.y)
    error, guessing = error_rate(np.nan_to_num(found)), 1 - np.bincount(tried.y).max() / n
    if error < guessing / 2 and upper_mean(error, n, math.log(1000)) < guessing:
        yield (
            f"the initial weights err on only {error:.1%} of the scored examples, and guessing on "
            f"{guessing:.1%}. If they were trained on these, the bound does not hold."
        )


def run_cautions(
    prior: Network, sample: Examples, test: Examples, settings: PremiseSettings
) -> list[str]:
    scored = sample.take(slice(settings.seen, None))
    others = {"the prior's data": sample.x[: settings.seen], "the test set": test.x}
    peeking = peeking_cautions(prior, scored) if settings.given_prior else ()
    return [*repeat_cautions(scored.x, others), *peeking]


def with_cautions(note: str, cautions: list[str]) -> str:
    parts = [f"{note}." if note and cautions else note, *(CAUTION + text for text in cautions)]
    return " ".join(filter(None, parts))
