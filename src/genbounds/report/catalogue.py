"""The figures and tables that exist, in the page's order. Captions are in ``workflow/report``."""

from typing import NamedTuple


class Entry(NamedTuple):
    title: str
    drawn_in: str
    table: str

    @property
    def module(self) -> str:
        return f"genbounds.report.figures.{self.drawn_in}"


FIGURES = {
    "scorecard": Entry("The scorecard", "scorecard", "scorecard"),
    "certificates": Entry("PAC-Bayes bounds beside test errors", "certificates", "certificates"),
    "test_error": Entry("Test error", "growth", "runs"),
    "bounds": Entry("Bounds", "growth", "bounds"),
    "bounds_median": Entry("Bounds at the median margin", "growth", "bounds"),
    "bounds_best": Entry("Bounds at the best margin", "growth", "bounds"),
    "s_prime": Entry("Test error and error on S′", "mirror", "s_prime"),
    "stochastic_s_prime": Entry("The stochastic network on S′", "mirror", "s_prime"),
    "s_prime_map": Entry("Where the S′ effect fades", "mirror", "s_prime"),
    "slices": Entry("The decision boundary", "mirror", "s_prime"),
    "norms": Entry("Norms", "growth", "norms"),
    "pseudo_overfitting": Entry("Pseudo-overfitting", "margins", "runs"),
    "margin_histograms": Entry("Margin histograms", "margins", "margin_histograms"),
    "two_solutions": Entry("Distance between two solutions", "growth", "two_solutions"),
    "interpolation": Entry("Error between two solutions", "paths", "interpolation"),
    "posterior_curves": Entry("Optimising the posterior", "certificates", "posterior_curves"),
    "flatness": Entry("Flatness", "noise", "flatness"),
    "thermal_noise": Entry("Thermal noise", "noise", "runs"),
    "trajectory": Entry("Errors and bounds during training", "paths", "trajectory"),
    "learning_curves": Entry("Learning curves", "paths", "curves"),
}
ALWAYS = ("test_error", "norms", "learning_curves")

WIDTHS, NOISE = ("model.hidden", "model.channels"), "data.label_noise"
"""The swept settings along which the scorecard takes slopes."""

LONG_TABLES = ("curves", "margin_histograms", "interpolation", "posterior_curves")
"""Too long for a paper, so they have no LaTeX form."""

EMPTY_COLUMNS = {
    "norms": ("layer", "spectral", "frobenius", "distance"),
    "curves": ("epoch", "examined", "margin_error", "train_error", "loss"),
    "margin_histograms": ("split", "low", "high", "share"),
    "interpolation": ("t", "train_error", "test_error"),
    "posterior_curves": ("epoch", "error", "kl", "bound_estimate"),
    "flatness": ("noise", "train_error"),
    "trajectory": ("passes", "train_error", "test_error"),
    "slopes": ("quantity", "slope", "ci_low", "ci_high", "intercept", "points", "note"),
    "scorecard": ("bound", "guarantee", "predictor", "runs"),
    "published": ("quantity", "published", "obtained", "source"),
}
"""The headers of the tables that may have no rows, as when every run diverged."""

PROVENANCE_FILES = ("provenance/config.yaml", "provenance/versions.json", "provenance/jobs.csv")
