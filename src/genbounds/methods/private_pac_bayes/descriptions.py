"""What is said of the two estimates for a private prior."""

from dataclasses import replace

from genbounds.certificates.row import About
from genbounds.methods.pac_bayes.descriptions import GLOSSARY

ASSUMPTIONS = (
    "not rigorous, as it assumes that Entropy-SGLD and the Langevin chain sample exactly, "
    "and takes estimates of the error and the KL at face value"
)
FIRST_FORM = About(
    theorem="private_prior",
    predictor="Gibbs",
    subject="a network drawn anew for each example",
    premises="a private prior, and samplers that have converged",
    meaning="A PAC-Bayes bound for a prior that was trained with ε-differential privacy. It is an "
    "estimate here, as the samplers are not known to have converged.",
    formula="kl(q‖L) ≤ (KL + ln 2m + 2 max{ln(3/δ), mε²}) / (m − 1)",
    source="Dziugaite and Roy (2018), arXiv:1712.09376.",
    sentence=("From the {0.m:,} examples alone", "the Gibbs network"),
    is_rigorous=False,
    needs_convergence=False,
    quantities={"private_bound": "certificate", "gibbs_test_error": "test_error"},
    size="kl",
    glossary=GLOSSARY,
)
SECOND_FORM = replace(
    FIRST_FORM,
    theorem="private_prior_max_information",
    formula="kl(q‖L) ≤ (KL + ln(4√m/δ))/m + ε²/2 + ε√(ln(4/δ)/2m)",
    source="Dziugaite and Roy (2018), arXiv:1802.09583.",
    quantities={},
)
