"""Score how well measures order networks by their generalization gap.

These constants are here so that planning can read them without pandas.
"""

MAX_RUNS = 12_000  # Time and memory grow with the square of this.
SCORES = (
    *("kendall_tau", "granulated_tau", "mutual_information"),
    *("sign_error_mean", "sign_error_p90", "sign_error_max"),
)
INTERVALS = tuple(f"{score}_{end}" for score in SCORES for end in ("low", "high"))
RANKING = ("measure", *SCORES, "environments", "worst_setting", "runs", *INTERVALS, "note")
