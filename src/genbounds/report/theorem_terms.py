"""The glossary's entries on certificates."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from genbounds.report.declarations import Term

if TYPE_CHECKING:
    from genbounds.report.tables import Tables

PAC_BAYES = (
    "A PAC-Bayes theorem: with probability 1 − δ, the stochastic network's error L obeys this."
)
PRIVATE = (
    "A PAC-Bayes bound for a prior that was trained with ε-differential privacy. It is an estimate "
    "here, as the samplers are not known to have converged."
)
THEOREM_TERMS = (
    Term(
        "maurer",
        PAC_BAYES,
        "kl(q‖L) ≤ (KL + U + ln(2√n/δ)) / n",
        "Maurer (2004), Theorem 5, arXiv:cs/0411099.",
    ),
    Term(
        "dziugaite_roy",
        PAC_BAYES,
        "kl(q‖L) ≤ (KL + U + ln(n/δ)) / (n − 1)",
        "Dziugaite and Roy (2017), arXiv:1703.11008.",
    ),
    Term(
        "mcallester",
        PAC_BAYES,
        "L ≤ q + √((KL + U + ln(2√n/δ)) / 2n)",
        "Maurer (2004), Theorem 5, arXiv:cs/0411099, with Pinsker's inequality.",
    ),
    Term(
        "catoni",
        PAC_BAYES,
        "L ≤ (1 − exp(−Cq − (KL + U + ln(1/δ))/n)) / (1 − exp(−C))",
        "Catoni (2007), Theorem 1.2.6, arXiv:0712.0248.",
    ),
    Term(
        "private_prior",
        PRIVATE,
        "kl(q‖L) ≤ (KL + ln 2m + 2 max{ln(3/δ), mε²}) / (m − 1)",
        "Dziugaite and Roy (2018), arXiv:1712.09376.",
    ),
    Term(
        "private_prior_max_information",
        PRIVATE,
        "kl(q‖L) ≤ (KL + ln(4√m/δ))/m + ε²/2 + ε√(ln(4/δ)/2m)",
        "Dziugaite and Roy (2018), arXiv:1802.09583.",
    ),
    Term(
        "hold_out",
        "With probability 1 − δ, a network that made k errors on n examples which it never saw has "
        "an error L that obeys this, where K is the number of choices. It does not say why.",
        "P(Binomial(n, L) ≤ k) ≥ δ/K, or for a prior's mean kl(k/n‖L) ≤ ln(K/δ)/n",
        "Clopper and Pearson (1934); Hoeffding (1963).",
    ),
    Term(
        "pick_to_learn",
        "A learner is shown only examples that it gets wrong, the picks. If these and its other "
        "errors are k of n, its error is at most ε with probability 1 − δ; U pays for choices.",
        "δ·exp(−U)·P(Binomial(n, ε) > k) = nε·P(Binomial(n, ε) = k)",
        "Campi and Garatti (2023), arXiv:2301.12767; Paccagnan, Campi and Garatti (2023).",
    ),
    Term(
        "code_length",
        "Occam's bound: with probability 1 − δ, every network that b bits describe and that makes "
        "k errors on n examples has an error L that obeys this; U pays for choices.",
        "P(Binomial(n, L) ≤ k) ≥ δ·exp(−U)/2ᵇ",
        "Langford (2005); Lotfi et al. (2022), arXiv:2211.13609.",
    ),
    Term(
        "disagreement",
        "Where the trained network errs, a surrogate errs too or differs from it. The surrogate "
        "has a certificate B, and unlabelled inputs give a hold-out bound D on the differences.",
        "L ≤ B + D",
        "Bazinet, Zantedeschi and Germain (2026), arXiv:2602.23128.",
    ),
)
VOTE = Term(
    "Majority vote (first_order)",
    "The class that the stochastic network gives most often. Where the vote errs, so do half of "
    "the draws.",
    "its error ≤ 2 × the certificate",
    "Masegosa et al. (2020), arXiv:2007.13532.",
)


def terms(tables: "Tables") -> Iterator[Term]:
    rows = tables["certificates"]
    used = set(rows["theorem"])
    yield Term(
        "Certificate",
        "An upper bound on the error on new examples, which a theorem guarantees with the stated "
        "confidence. It is vacuous if a constant guess does as well.",
    )
    if used - {"hold_out", "pick_to_learn", "code_length", "disagreement"}:
        yield Term(
            "Stochastic network",
            "It draws new weights for each prediction, from a posterior that is fitted starting "
            "at the trained weights. The prior is a distribution that saw no scored example.",
        )
        yield Term(
            "KL, q, n and U",
            "KL is the distance from the prior to the posterior, in nats: what was learned. q "
            "bounds the error on the n scored examples, which Monte Carlo draws estimate. U pays "
            "for choices.",
            "kl(q‖L) = q ln(q/L) + (1 − q) ln((1 − q)/(1 − L))",
        )
    yield from (term for term in THEOREM_TERMS if term.name in used)
    if "majority vote" in set(rows["predictor"]):
        yield VOTE
