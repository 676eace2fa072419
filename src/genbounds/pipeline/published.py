"""List published figures, and the settings under which a study reproduces them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

Spec = Mapping[str, Any]
"""These are settings in the form of a resolved config."""


@dataclass(frozen=True)
class Publication:
    source: str
    settings: Spec
    """A study reproduces it if it has all of these."""
    sizes: Sequence[int]
    figures: Mapping[str, Sequence[float]]


def _sgd_to_margin(batch_size: int, lr: float, margin: float) -> Spec:
    recipe = {"optimizer": "sgd", "loss": "sigmoid_ce", "momentum": 0, "shuffle": False}
    return recipe | {
        "batch_size": batch_size,
        "lr": lr,
        "stop": {"margin": margin, "fraction": 0.99},
    }


def _spheres(dim: int, width: int, train: Spec) -> Spec:
    return {
        "data": {"name": "hyperspheres", "dim": dim, "radii": [1, 1.2], "label_noise": 0},
        "model": {"name": "mlp", "hidden": [width], "bias": True, "init": "xavier"},
        "train": train,
    }


def _from_log10(*exponents: float) -> list[float]:
    return [float(f"{10**exponent:.3g}") for exponent in exponents]


def _nonvacuous(depth: int, label_noise: int, epochs: int, *values: float) -> Publication:
    train = {"optimizer": "sgd", "loss": "logistic", "lr": 0.01, "momentum": 0.9}
    source = "Dziugaite and Roy (2017), Table 1"
    if label_noise:
        source += "; their bound is the root of B/2"
    return Publication(
        source,
        {
            "data": {"name": "mnist", "binary": True, "label_noise": label_noise},
            "model": {"name": "mlp", "hidden": [600] * depth, "init": "truncated_normal"},
            "train": train | {"batch_size": 100, "stop": {"epochs": epochs}},
        },
        [55000],
        {name: [value] for name, value in zip(NONVACUOUS_ROWS, values, strict=True)},
    )


def _private_prior(label_noise: int, error: float, bound: float, plotted: str) -> Publication:
    train = {"optimizer": "entropy_sgld", "loss": "bounded_ce", "loss_bound": 4}
    train |= {"lr": 0.003, "inner_lr": 0.5}
    return Publication(
        f"Dziugaite and Roy (2018), read by eye; their bounds span {plotted}",
        {
            "data": {"name": "mnist", "binary": True, "label_noise": label_noise},
            "model": {"name": "mlp", "hidden": [600, 600]},
            "train": train | {"tau": None, "thermal_noise": None, "beta": 1, "gamma": 1},
        },
        [60000],
        {"gibbs_test_error": [error], "private_bound": [bound]},
    )


NONVACUOUS_ROWS = (
    "train_error",
    "test_error",
    "stochastic_train_error",
    "stochastic_test_error",
    "certificate",
    "kl",
    "parameters",
    "vc_capacity",
)
BLOG = "Nagarajan and Kolter (2019), blog post; one seed"
PUBLICATIONS = (
    Publication(
        BLOG,
        _spheres(100, 1000, _sgd_to_margin(1, 0.2, 4)),
        [256, 512, 1024, 2048, 4096, 8192, 16384],
        {
            "test_error": [0.440, 0.371, 0.298, 0.217, 0.124, 0.081, 0.018],
            "bartlett17": [88.2, 93.4, 102.7, 124.0, 134.4, 152.9, 157.1],
            "neyshabur18": [208.6, 222.7, 231.8, 262.0, 274.4, 308.7, 313.8],
            "neyshabur19": [3.37, 3.65, 3.76, 4.23, 4.41, 4.94, 5.01],
            "bartlett17_median": [35.2, 38.7, 42.9, 50.3, 52.5, 53.8, 51.4],
            "neyshabur18_median": [83.2, 92.3, 96.7, 106.3, 107.2, 108.7, 102.7],
            "neyshabur19_median": [1.34, 1.51, 1.57, 1.72, 1.72, 1.74, 1.64],
            "distance_from_init": [19.5, 25.0, 31.3, 41.5, 51.8, 68.2, 87.0],
            "spectral_layer1": [7.11, 6.65, 7.68, 8.40, 9.40, 10.8, 11.95],
            "spectral_layer2": [13.1, 16.3, 19.3, 23.6, 26.7, 30.9, 33.3],
        },
    ),
    Publication(
        BLOG,
        _spheres(500, 10000, _sgd_to_margin(64, 0.5, 8)),
        [1024, 2048, 4096, 8192],
        {"test_error": [0.435, 0.349, 0.213, 0.134], "s_prime_error": [1, 1, 1, 0.982]},
    ),
    Publication(
        "Nagarajan and Kolter (2019), poster; read by eye from a log scale",
        {
            "data": {"name": "mnist", "binary": False, "label_noise": 0},
            "model": {"name": "mlp", "hidden": [1024] * 5, "bias": False, "init": "xavier"},
            "train": _sgd_to_margin(1, 0.1, 10),
        },
        [128, 256, 512, 1024, 2048, 4096, 8192, 16384, 32768],
        {
            "test_error": _from_log10(
                -0.60, -0.76, -0.88, -0.99, -1.23, -1.36, -1.48, -1.58, -1.74
            ),
            "neyshabur18_times_b": _from_log10(
                3.64, 3.85, 3.91, 4.43, 4.57, 4.82, 5.07, 5.32, 5.38
            ),
        },
    ),
    _nonvacuous(1, 0, 20, 0.001, 0.018, 0.028, 0.034, 0.161, 5144, 472e3, 26e6),
    _nonvacuous(2, 0, 20, 0.000, 0.016, 0.028, 0.033, 0.186, 6534, 832e3, 66e6),
    _nonvacuous(3, 0, 20, 0.000, 0.013, 0.027, 0.032, 0.201, 7861, 1193e3, 121e6),
    _nonvacuous(1, 1, 120, 0.007, 0.508, 0.112, 0.503, 1.352, 201131, 472e3, 26e6),
    _private_prior(0, 0.05, 0.082, "0.064 to 0.082"),
    _private_prior(1, 0.49, 0.59, "0.52 to 0.59"),
)


def _matches(wanted: Any, given: Any) -> bool:
    if isinstance(wanted, Mapping):
        return isinstance(given, Mapping) and all(
            _matches(v, given.get(k)) for k, v in wanted.items()
        )
    return bool(wanted == given)


def reproduced_by(study: Spec) -> list[dict[str, Any]]:
    """Return the published points at the study's sizes, if its settings are the published ones."""
    model, train = study["model"], study["train"]
    extras = [*map(model.get, ("front_end", "dropout", "weights")), study["checkpoints"]]
    if any([*extras, train.get("weight_decay"), train["augment"], train["schedule"] != "constant"]):
        return []
    if study["risk"]["name"] != "error":  # Every published figure is about the error.
        return []
    own_gamma = (study["analyses"]["margin_bounds"] or {}).get("gamma")
    if own_gamma not in (None, study["train"]["stop"]["margin"]):
        return []
    return [
        {"m": m, "quantity": quantity, "published": value, "source": publication.source}
        for publication in PUBLICATIONS
        if _matches(publication.settings, study)
        for quantity, values in publication.figures.items()
        for m, value in zip(publication.sizes, values, strict=True)
        if m in study["sizes"]
    ]
