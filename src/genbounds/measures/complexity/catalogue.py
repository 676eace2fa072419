"""List the built-in measures by the group that shares a job. Planning reads this without torch.

A group is a module of this package, whose ``MEASURES`` has a function for each of these names.
"""

PRICE = "+ ln(m/δ) + 10"
MAGNITUDE = f"¼ Σⱼ ln[(e² + (σ′² + 1)R/p) / (e² + σ′²(wⱼ − zⱼ)²)] {PRICE}"

GROUPS = {
    "cheap": {
        "params": "μ = p",
        "inverse_margin": "μ = 1/g²",
        "spec_init": "μ = (∏sᵢ/g²) Σuᵢ/sᵢ",
        "spec_orig": "μ = (∏sᵢ/g²) Σfᵢ/sᵢ",
        "prod_of_spec_over_margin": "μ = ∏sᵢ/g²",
        "prod_of_spec": "μ = ∏sᵢ",
        "fro_over_spec": "μ = Σfᵢ/sᵢ",
        "sum_of_spec_over_margin": "μ = d(∏sᵢ/g²)^(1/d)",
        "sum_of_spec": "μ = d(∏sᵢ)^(1/d)",
        "prod_of_fro_over_margin": "μ = ∏fᵢ/g²",
        "prod_of_fro": "μ = ∏fᵢ",
        "sum_of_fro_over_margin": "μ = d(∏fᵢ/g²)^(1/d)",
        "sum_of_fro": "μ = d(∏fᵢ)^(1/d)",
        "fro_dist": "μ = Σuᵢ",
        "dist_spec_init": "μ = Σvᵢ",
        "param_norm": "μ = Σfᵢ",
        "path_norm_over_margin": "μ = π/g²",
        "path_norm": "μ = π",
        "fisher_rao": "μ = (d + 1)² × the mean of ⟨w, ∇ℓ⟩²",
        "cross_entropy": "the mean training loss",
        "negative_entropy": "the mean of Σₖ pₖ ln pₖ",
        "mixup_error": "the error on even blends of two examples of one class",
        "mixup_davies_bouldin": "that error × the Davies-Bouldin index of the pooled first layer",
    },
    "noise": {
        "pacbayes_init": f"μ = Σuᵢ/(4σ²) {PRICE}",
        "pacbayes_orig": f"μ = Σfᵢ/(4σ²) {PRICE}",
        "pacbayes_flatness": "μ = 1/σ²",
        "pacbayes_mag_init": f"μ = {MAGNITUDE}, with R = Σuᵢ",
        "pacbayes_mag_orig": f"μ = {MAGNITUDE}, with R = Σfᵢ",
        "pacbayes_mag_flatness": "μ = 1/σ′²",
    },
    "sharpness": {
        "sharpness_init": f"μ = Σuᵢ ln(2p)/(4α²) {PRICE}",
        "sharpness_orig": f"μ = Σfᵢ ln(2p)/(4α²) {PRICE}",
        "sharpness_flatness": "μ = 1/α²",
        "sharpness_mag_flatness": "μ = 1/α′²",
    },
    "curvature": {
        "gradient_noise": "the mean of ‖∇ℓ − its mean‖² over the examples",
        "hessian_trace": "the trace of the training loss's Hessian",
        "hessian_top": "the largest eigenvalue of that Hessian",
    },
}
FORMULAS = {name: formula for group in GROUPS.values() for name, formula in group.items()}
SYMBOLS = (
    "A measure μ is reported as √(μ/m). There are d layers and p weights, without biases and with "
    "batch norm folded in. For layer i, sᵢ and fᵢ are the squared spectral and Frobenius norms of "
    "its weights, and vᵢ and uᵢ those of their change in training. g is the 10th percentile of the "
    "training margins, and π the sum over paths of their squared weights' product. Gaussian noise "
    "of the standard deviation σ on each weight wⱼ, which started at zⱼ, costs 0.1 of training "
    "accuracy. So does noise of the variance σ′²wⱼ² + e², with e = 0.001, and the worst change "
    "within ±α or within ±α′(|wⱼ| + e)."
)


def module_of(group: str) -> str:
    return f"{__package__}.{group}"
