"""In words, what a row certifies and what it takes for granted."""

SUBJECTS = {
    "pick_to_learn": "the predictor that was learned from the picks",
    "code_length": "the network that the stored bytes decode to",
    "majority vote": "the majority vote of the stochastic network",
    "prior mean": "the network that was trained as the prior",
    "deterministic": "the trained network, unchanged",
    "noisy": "the trained network, unchanged",
}
PREMISES = {
    "pick_to_learn": "a learner that saw only the picks",
    "code_length": "a decoder and initial weights that saw none of them",
    "disagreement": "a certified surrogate, and inputs that neither predictor saw, from the same "
    "distribution as the surrogate's examples",
    "hold_out": "a predictor that neither saw them nor was chosen by them",
}
VOUCHED = {
    "draws": "equal inputs that are separate draws",
    "copies": "equal inputs that are copies",
    "pretrained": "pretraining or prior knowledge that owes nothing to them",
    "words": "a file that holds every word of its columns",
    "checkpoints": "listed rows that were chosen without looking at the data",
}
"""What the user's word, or an input of this kind, adds to the premises."""


def vouched(repeats: str | None, **said: bool) -> list[str]:
    return [text for name, text in VOUCHED.items() if name == repeats or said.get(name)]


def subject(theorem: str, predictor: str) -> str:
    return SUBJECTS.get(theorem) or SUBJECTS.get(predictor, "a network drawn anew for each example")


def premises(theorem: str, prior: str) -> str:
    private = "a private prior, and samplers that have converged"
    own = private if prior == "private" else PREMISES.get(theorem, "a prior that saw none of them")
    return f"independent examples; {own}"
