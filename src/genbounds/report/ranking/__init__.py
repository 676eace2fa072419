"""Score how well measures order networks by their generalization gap.

These constants are here so that planning can read them without pandas.
"""

MAX_RUNS = 12_000  # Time and memory grow with the square of this.
SCORES = (
    *("kendall_tau", "granulated_tau", "mutual_information"),
    *("sign_error_mean", "sign_error_p90", "sign_error_max", "sign_error_balanced"),
)
INTERVALS = tuple(f"{score}_{end}" for score in SCORES for end in ("low", "high"))
RANKING = ("measure", *SCORES, "environments", "worst_setting", "runs", *INTERVALS, "note")
BASELINE = "1/√m (baseline)"
"""It knows nothing of the network, so a measure that ranks below it has shown nothing."""
TAU_ALONG, ERROR_ALONG = "tau_along_", "sign_error_along_"
"""With a setting's name, these make the columns of the scores for that setting."""
